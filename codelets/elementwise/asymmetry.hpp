#pragma once

#include <vector>

#include "codelets/elementwise/survey.hpp"

namespace starla::core {

/// A few square blocks of this edge stay in a core's cache together.
constexpr Index cached_edge = 192;

/// Inspects a tile on or below the diagonal, a block at a time. For each, fetch(corner, buffer) must put the transpose
/// of the block's mirror image into the buffer.
template <class T, class F> Inspection inspect_by_blocks(In<T> a, Position origin, F fetch) {
  std::vector<T> buffer(std::min(cached_edge, a.rows) * std::min(cached_edge, a.cols));
  Inspection sum;
  for_each_block(a.shape(), {cached_edge, cached_edge}, [&](Position corner, Shape shape) {
    const Position at = origin + corner;
    if (at.row < at.col) return;
    const View<T> mirror{buffer.data(), shape.rows, shape.cols, shape.rows};
    fetch(corner, mirror);
    inspect<T>(Cpu{}, a.block(corner, shape), mirror, at, sum);
  });
  return sum;
}

/// Inspects a tile on or below the diagonal together with its mirror image.
template <class T> struct Asymmetry {
  Position origin;

  static constexpr auto name = "asymmetry";
  static Cost cost(Shape a, Shape, Shape) { return arithmetic_cost<double>(20 * volume(a.rows, a.cols), 2); }
  void cpu(In<T> a, In<T> mirror, Out<Inspection> result) const {
    result(0) = inspect_by_blocks<T>(a, origin, [&](Position corner, View<T> buffer) {
      copy_strided(strided(mirror).transposed().from(corner), buffer);
    });
  }
  void cuda(Gpu& gpu, In<T> a, In<T> mirror, Out<Inspection> result) const;
};

}  // namespace starla::core
