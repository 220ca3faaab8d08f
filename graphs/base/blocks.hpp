// Addresses any block of a matrix, whatever its tiling.
#pragma once

#include <vector>

#include "tasks/matrix.hpp"

namespace starla::core {

struct Range {
  Index begin = 0, end = 0;

  Index size() const { return std::max<Index>(end - begin, 0); }
  Range operator&(Range other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
};

struct Region {
  Range rows, cols;

  Shape shape() const { return {rows.size(), cols.size()}; }
  bool empty() const { return shape().size() == 0; }
  Region operator&(Region other) const { return {rows & other.rows, cols & other.cols}; }
  Region under(Op op) const { return op == Op::none ? *this : Region{cols, rows}; }
};

inline Region region_at(Position origin, Shape shape) {
  return {{origin.row, origin.row + shape.rows}, {origin.col, origin.col + shape.cols}};
}

/// The entries that tile (i, j) holds.
template <class T> Region region_of(const Matrix<T>& a, Position index) {
  return region_at(a.origin(index.row, index.col), a(index.row, index.col).shape());
}

/// The block that holds `part`, of a tile that holds `whole`.
template <class T> Tile<T> cut(const Tile<T>& tile, Region whole, Region part) {
  return tile.block({part.rows.begin - whole.rows.begin, part.cols.begin - whole.cols.begin}, part.shape());
}

/// One tile's share of a region.
template <class T> struct Piece {
  Position index;
  Region region;
  Tile<T> block;
};

/// The pieces of a region, by columns.
template <class T> std::vector<Piece<T>> pieces(const Matrix<T>& a, Region region) {
  std::vector<Piece<T>> all;
  region = region & region_at({}, a.shape());
  if (region.empty()) return all;
  const Index size = a.tile_size();
  for (Index j = region.cols.begin / size; j * size < region.cols.end; ++j) {
    for (Index i = region.rows.begin / size; i * size < region.rows.end; ++i) {
      const Region whole = region_of(a, {i, j});
      all.push_back({{i, j}, whole & region, cut(a(i, j), whole, whole & region)});
    }
  }
  return all;
}

/// The block of a region that lies in one tile.
template <class T> Tile<T> block_at(const Matrix<T>& a, Region region) { return pieces(a, region).front().block; }

/// Cuts the range from 0 to `length` at every multiple of either size.
inline std::vector<Range> cuts(Index length, Index size, Index other_size) {
  std::vector<Range> runs;
  for (Index begin = 0; begin < length; begin = runs.back().end) {
    runs.push_back({begin, std::min({length, round_up(begin + 1, size), round_up(begin + 1, other_size)})});
  }
  return runs;
}

}  // namespace starla::core
