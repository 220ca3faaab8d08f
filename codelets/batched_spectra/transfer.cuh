// From the caller's stacks to scratch, with validation and scaling, and back.
#pragma once

#include "codelets/batched_spectra/scaling.hpp"
#include "codelets/batched_spectra/steps.cuh"

namespace starla::core::batched {

struct ColumnSize {
  double largest;  ///< before scaling
  double scale;
  double squares;  ///< after it
};

/// to(k, i, j) := entry(k, i, j), scaled so that the largest of each member, or of each column, is near 1. A member
/// that is not finite fails and becomes zero, and all others stand.
template <class T, class F>
Packed<ColumnSize> load_scaled(Gpu& gpu, Verdict* verdicts, Packed<T> to, bool by_columns, PackedScratch& scratch,
                               F entry) {
  const Packed<ColumnSize> sizes = scratch.take<ColumnSize>(to.cols);
  for_each_index(gpu, to.count, warp_size, to.cols, [=] __device__(int k, int lane, int j) {
    double largest = 0;
    for (int i = lane; i < to.rows; i += warp_size) largest = std::fmax(largest, size_of(to(k, i, j) = entry(k, i, j)));
    largest = warp_max(largest);
    if (lane == 0) sizes(k, j).largest = largest;
  });
  for_each_index(gpu, to.count, warp_size, to.cols, [=] __device__(int k, int lane, int j) {
    double largest = 0;
    for (int l = lane; l < to.cols; l += warp_size) largest = std::fmax(largest, sizes(k, l).largest);
    largest = warp_max(largest);
    const bool has_failed = std::isinf(largest);
    const auto scale = unit_scale<Real<T>>(by_columns ? sizes(k, j).largest : largest);
    Real<T> squares = 0;
    for (int i = lane; i < to.rows; i += warp_size)
      squares += abs_squared(to(k, i, j) = has_failed ? T(0) : to(k, i, j) * scale);
    squares = warp_sum(squares);
    if (lane > 0) return;
    sizes(k, j).scale = scale;
    sizes(k, j).squares = squares;
    if (j == 0) verdicts[k] = {has_failed ? Verdict::failed : Verdict::stands};
  });
  return sizes;
}

/// to[k](i, j) := entry(k, i, j). A member in which that overflows is hard. A warp takes eight rows of four columns,
/// which suits both layouts.
template <class T, class F> void store_entries(Gpu& gpu, Verdict* verdicts, Stack<T> to, F entry) {
  for_each_index(gpu, to.count, 4 * to.shape.rows, ceil_div(to.shape.cols, 4),
                 [=] __device__(int k, int index, int strip) {
                   const int i = index / 4;
                   const int j = 4 * strip + index % 4;
                   if (j < to.shape.cols && !is_finite(to[k](i, j) = convert<T>(entry(k, i, j))))
                     verdicts[k].kind = Verdict::hard;
                 });
}

}  // namespace starla::core::batched
