#include "tasks/placement.hpp"

#include "tasks/job.hpp"

namespace starla::core {
namespace {

/// The squarest grid of `count` cells that the tiles cover, with the longer side along their longer one.
Shape grid_for(Index count, Shape tiles) {
  Index narrow = 1;
  for (Index side = 2; side * side <= count && side <= std::min(tiles.rows, tiles.cols); ++side) {
    if (count % side == 0) narrow = side;
  }
  return tiles.rows >= tiles.cols ? Shape{count / narrow, narrow} : Shape{narrow, count / narrow};
}

int cell_of(Position tile, Shape grid) {
  return static_cast<int>(tile.row % grid.rows + tile.col % grid.cols * grid.rows);
}

}  // namespace

int rank_in_turn(Index number) {
  const int count = job().ranks().count(), place = static_cast<int>(number % count);
  return number / count % 2 == 0 ? count - 1 - place : place;
}

Shape grid_of_ranks(Shape tiles) {
  const std::optional<Shape>& given = job().ranks().grid();
  // A single row or column of tiles would leave most of a given grid without any.
  return given && std::min(tiles.rows, tiles.cols) > 1 ? *given : grid_for(job().ranks().count(), tiles);
}

Placement place(Position tile, Shape tiles) {
  const Shape ranks = grid_of_ranks(tiles);
  const Shape gpus =
      grid_for(std::max<Index>(job().gpus(), 1), {ceil_div(tiles.rows, ranks.rows), ceil_div(tiles.cols, ranks.cols)});
  return {cell_of(tile, ranks), cell_of({tile.row / ranks.rows, tile.col / ranks.cols}, gpus)};
}

}  // namespace starla::core
