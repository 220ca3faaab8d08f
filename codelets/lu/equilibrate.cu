#include "codelets/base/launch.cuh"
#include "codelets/lu/equilibrate.hpp"

namespace starla::core {
namespace {

/// A block of threads takes a column, which it finds in the cache the second time.
template <class T>
__global__ __launch_bounds__(detail::block_threads) void equilibrate_kernel(View<T> a, View<T> scales,
                                                                            double* column_sums) {
  __shared__ Real<T> scale;
  const View<T> column = a.col_range(blockIdx.x, 1);
  Real<T> largest = 0;
#pragma unroll 4
  for (Index i = threadIdx.x; i < a.rows; i += blockDim.x)
    largest = std::fmax(largest, std::fmax(std::fabs(real(column(i))), std::fabs(imag(column(i)))));
  largest = detail::block_sum(Maximum<Real<T>>{largest}).value;
  if (threadIdx.x == 0) scales(blockIdx.x) = scale = EquilibrateColumns<T>::scale_for(largest);
  __syncthreads();
  double sum = 0;
#pragma unroll 4
  for (Index i = threadIdx.x; i < a.rows; i += blockDim.x)
    sum += EquilibrateColumns<T>::magnitude(column(i) = column(i) * scale);
  detail::store_block_sum(sum, column_sums);
}

}  // namespace

template <class T>
void EquilibrateColumns<T>::cuda(Gpu& gpu, InOut<T> a, Out<T> scales, Out<LuStatistics> statistics) const {
  Gpu::Workspace workspace(gpu);
  double* const column_sums = workspace.take<double>(a.cols).data;
  equilibrate_kernel<T><<<a.cols, detail::block_threads, 0, gpu.stream()>>>(a, scales, column_sums);
  sum_entries(gpu, {a.cols, 1}, statistics.data, *this, In<T>(scales), column_sums);
}

template <class T> void UnscaleFactors<T>::cuda(Gpu& gpu, In<T> d, In<T> c, InOut<T> a) const {
  for_each_entry(gpu, a.shape(), *this, d, c, a);
}

#define INSTANTIATE(T)                                                                        \
  template void EquilibrateColumns<T>::cuda(Gpu&, InOut<T>, Out<T>, Out<LuStatistics>) const; \
  template void UnscaleFactors<T>::cuda(Gpu&, In<T>, In<T>, InOut<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
