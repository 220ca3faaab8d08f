#include "codelets/base/add_rows.cuh"
#include "codelets/elementwise/column_dots.hpp"

namespace starla::core {
namespace {

constexpr int warps = 8;

/// Each warp takes a share of a column.
template <class T> __global__ void dots_kernel(In<T> x, In<T> y, View<Wide<T>> shares) {
  const Index warp = Index{blockIdx.x} * warps + threadIdx.x / warp_size;
  if (warp >= shares.shape().size()) return;
  const Index share = warp % shares.rows;
  const Index column = warp / shares.rows;
  Wide<T> sum = 0;
#pragma unroll 4
  for (Index i = share * warp_size + threadIdx.x % warp_size; i < x.rows; i += shares.rows * warp_size)
    sum += ColumnDots<T>::term(x, y, i, column);
  sum = warp_sum(sum);
  if (threadIdx.x % warp_size == 0) shares(share, column) = sum;
}

}  // namespace

template <class T> void ColumnDots<T>::cuda(Gpu& gpu, In<T> x, In<T> y, Out<Wide<T>> dots) const {
  const Index count = std::min(ceil_div(x.rows, 512), ceil_div(8192, x.cols));
  Gpu::Workspace workspace(gpu);
  const View<Wide<T>> shares = workspace.take<Wide<T>>(count, x.cols);
  dots_kernel<T><<<ceil_div(count * x.cols, warps), warps * warp_size, 0, gpu.stream()>>>(x, y, shares);
  add_rows<Wide<T>>(gpu, shares, dots);
}

#define INSTANTIATE(T) template void ColumnDots<T>::cuda(Gpu&, In<T>, In<T>, Out<Wide<T>>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
