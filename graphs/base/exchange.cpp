#include "graphs/base/exchange.hpp"

#include "codelets/elementwise/exchange.hpp"
#include "tasks/submit.hpp"
#include "tasks/tile_cache.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

constexpr Index above_all = Index{1} << 29, below_all = -above_all;

/// The shape of the blocks of a tile that get a task each. On the host, several cores share a large tile.
template <class Array> Shape cell_shape(Shape tile, bool must_be_square) {
  const Index edge = tuning().copy_cell;
  if (Array::is_on_gpu || tile.size() <= 4 * edge * edge || job().capacity().cpus < 2) return tile;
  return must_be_square ? Shape{edge, edge} : block_shape(tile, edge);
}

/// The priority of loading a tile. Tiles arrive by rows, as a factorisation needs them. A GPU copies them at low
/// priority, while it would be idle. CPUs load them first, so that bad input is refused soon.
template <class Array> Priority urgency(Position tile, Index tile_cols) {
  return {(Array::is_on_gpu ? -1 : above_all) - tile.row * tile_cols - tile.col,
          tile.row == 0 ? Lane::any : Lane::bulk};
}

template <class Array, class T> PendingNorms import_from(const Array& from, const Matrix<T>& a, Intake intake) {
  const TileCache cache(Array::is_on_gpu ? a.bytes() : 0, a.tile_bytes());
  PendingNorms pending;
  const auto import_tile = [&](Index i, Index j) {
    const Priority priority = urgency<Array>({i, j}, a.tile_cols());
    const Tile<T>& tile = a(i, j);
    const bool keeps_upper = intake == Intake::pairs || (intake == Intake::lower_pairs && i == j);
    const Shape cell = cell_shape<Array>(tile.shape(), intake != Intake::entries);
    const auto fence = [&](auto codelet) {
      if (cell == tile.shape()) return;
      submit(priority, codelet, tile);
      if (keeps_upper && i != j) submit(priority, codelet, a(j, i));
    };
    fence(Fence<Out<T>>{});
    for_each_block(tile.shape(), cell, [&](Position corner, Shape shape) {
      const Position origin = a.origin(i, j) + corner;
      const Tile<T> block = tile.block(corner, shape);
      if (intake == Intake::entries) {
        submit(priority, Import<Array>{from, origin}, block,
               pending.blocks.emplace_back(Tile<Norms>::summary(tile.owner())));
      } else if constexpr (!is_16_bit<T>) {
        if (origin.row < origin.col) return;
        submit(priority, ImportPair<Array>{from, origin, keeps_upper}, block,
               keeps_upper ? a(j, i).block(corner.transposed(), shape.under(Op::adjoint)) : block,
               pending.pairs.emplace_back(Tile<SymmetryNorms>::summary(tile.owner())));
      }
    });
    fence(Fence<InOut<T>>{});
  };
  for (Index i = 0; i < a.tile_rows(); ++i) {
    for (Index j = 0; j < (intake == Intake::entries ? a.tile_cols() : i + 1); ++j) import_tile(i, j);
  }
  return pending;
}

template <class Array, class T> PendingNorms export_to(const Matrix<T>& a, Part part, const Array& to) {
  const TileCache cache(Array::is_on_gpu ? a.bytes() : 0, a.tile_bytes());
  PendingNorms pending;
  a.for_each_index([&](Index i, Index j) {
    const Tile<T>& tile = a(i, j);
    for_each_block(tile.shape(), cell_shape<Array>(tile.shape(), part != Part::all), [&](Position corner, Shape shape) {
      const Position origin = a.origin(i, j) + corner;
      if (part != Part::all && origin.row < origin.col) return;
      submit({below_all, Lane::bulk}, Export<Array>{to, origin, part}, tile.block(corner, shape),
             pending.blocks.emplace_back(Tile<Norms>::summary(tile.owner())));
    });
  });
  return pending;
}

}  // namespace

template <class T> PendingNorms import_tiles(const OutsideArray<T>& from, const Matrix<T>& a, Intake intake) {
  if constexpr (!is_16_bit<T>) {
    // A tile and its mirror image may have different owners.
    if (intake == Intake::pairs && job().ranks().count() > 1) {
      import_tiles(from, a, Intake::entries);
      return start_symmetry_norms(a);
    }
  }
  return std::visit([&](const auto& array) { return import_from(array, a, intake); }, from);
}

template <class T> PendingNorms export_tiles(const Matrix<T>& a, Part part, const OutsideArray<T>& to) {
  return std::visit([&](const auto& array) { return export_to(a, part, array); }, to);
}

#define INSTANTIATE(T)                                                                  \
  template PendingNorms import_tiles(const OutsideArray<T>&, const Matrix<T>&, Intake); \
  template PendingNorms export_tiles(const Matrix<T>&, Part, const OutsideArray<T>&);
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)

}  // namespace starla::core
