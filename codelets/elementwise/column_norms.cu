#include "codelets/base/launch.cuh"
#include "codelets/elementwise/column_norms.hpp"

namespace starla::core {
namespace {

/// Each block of threads takes a share of a column.
template <class T>
__global__ __launch_bounds__(detail::block_threads) void column_squares_kernel(In<T> a, SquareSum* shares) {
  SquareSum sum;
#pragma unroll 4
  for (Index i = Index{blockIdx.y} * blockDim.x + threadIdx.x; i < a.rows; i += Index{gridDim.y} * blockDim.x)
    sum.add(widen(a(i, blockIdx.x)));
  detail::store_block_sum(sum, shares);
}

template <class T> struct JoinShares {
  ColumnSquares<T> task;

  __device__ void operator()(Index j, Index, In<SquareSum> shares, View<SquareSum> sums) const {
    SquareSum sum;
    for (Index k = 0; k < shares.cols; ++k) sum += shares(j, k);
    task.finish(sum, j, {}, sums);
  }
};

}  // namespace

template <class T> void ColumnSquares<T>::cuda(Gpu& gpu, In<T> a, InOut<SquareSum> sums) const {
  if (op == Op::adjoint) return reduce_rows<SquareSum>(gpu, a.shape(), *this, a, sums);
  constexpr Index most_blocks = 16384;
  constexpr Index rows_of_a_share = 8192;
  for (Index left = 0; left < a.cols; left += most_blocks) {
    const Index cols = std::min(most_blocks, a.cols - left);
    Gpu::Workspace workspace(gpu);
    const View<SquareSum> shares =
        workspace.take<SquareSum>(cols, std::min<Index>({ceil_div(a.rows, rows_of_a_share), most_blocks / cols, 256}));
    column_squares_kernel<T>
        <<<dim3(cols, shares.cols), detail::block_threads, 0, gpu.stream()>>>(a.col_range(left, cols), shares.data);
    for_each_entry(gpu, {cols, 1}, JoinShares<T>{*this}, In<SquareSum>(shares), sums.row_range(left, cols));
  }
}

#define INSTANTIATE(T) template void ColumnSquares<T>::cuda(Gpu&, In<T>, InOut<SquareSum>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
