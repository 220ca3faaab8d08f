// Adds up the partial sums that the blocks of a kernel have left, in a fixed order.
#pragma once

#include "codelets/base/launch.cuh"

namespace starla::core {

/// The sum of a column, by a whole warp and on each of its lanes.
template <class T> __device__ T column_sum(In<T> partials, Index column) {
  T sum = 0;
#pragma unroll 4
  for (Index row = threadIdx.x % warp_size; row < partials.rows; row += warp_size) sum += partials(row, column);
  return warp_sum(sum);
}

template <class T> __global__ void add_rows_kernel(In<T> partials, View<T> sum) {
  const Index entry = (Index{blockIdx.x} * blockDim.x + threadIdx.x) / warp_size;
  if (entry >= partials.cols) return;
  const T total = column_sum(partials, entry);
  if (threadIdx.x % warp_size == 0) sum(entry % sum.rows, entry / sum.rows) = total;
}

/// `partials` has a column for each entry of `sum`.
template <class T> void add_rows(Gpu& gpu, In<T> partials, View<T> sum) {
  add_rows_kernel<T><<<ceil_div(partials.cols, 8), 8 * warp_size, 0, gpu.stream()>>>(partials, sum);
  check_launch("add_rows");
}

}  // namespace starla::core
