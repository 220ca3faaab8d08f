#pragma once

#include <vector>

#include "codelets/elementwise/norms.hpp"

namespace starla::core {

/// A few square blocks of this edge stay in a core's cache together.
constexpr Index cached_edge = 192;

/// The norms of a tile on or below the diagonal and of its mirror image, a block at a time. For each, fetch(corner,
/// buffer) must put the transpose of the block's mirror image into the buffer.
template <class T, class F> SymmetryNorms symmetry_norms_by_blocks(In<T> a, Position origin, F fetch) {
  std::vector<T> buffer(std::min(cached_edge, a.rows) * std::min(cached_edge, a.cols));
  SymmetryNorms sum;
  for_each_block(a.shape(), {cached_edge, cached_edge}, [&](Position corner, Shape shape) {
    const Position at = origin + corner;
    if (at.row < at.col) return;
    const View<T> mirror{buffer.data(), shape.rows, shape.cols, shape.rows};
    fetch(corner, mirror);
    add_symmetry_norms<T>(Cpu{}, a.block(corner, shape), mirror, at, sum);
  });
  return sum;
}

/// Compares a tile on or below the diagonal with its mirror image.
template <class T> struct Asymmetry {
  Position origin;

  static constexpr auto name = "asymmetry";
  static Cost cost(Shape a, Shape, Shape) { return arithmetic_cost<double>(20 * volume(a.rows, a.cols), 2); }
  void cpu(In<T> a, In<T> mirror, Out<SymmetryNorms> result) const {
    result(0) = symmetry_norms_by_blocks<T>(a, origin, [&](Position corner, View<T> buffer) {
      copy_strided(strided(mirror).transposed().from(corner), buffer);
    });
  }
  void cuda(Gpu& gpu, In<T> a, In<T> mirror, Out<SymmetryNorms> result) const;
};

}  // namespace starla::core
