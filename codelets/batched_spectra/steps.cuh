// Steps that all members of a batch take together on a GPU.
#pragma once

#include "codelets/base/launch.cuh"
#include "codelets/batched_spectra/packed.hpp"

namespace starla::core::batched {

template <class F> __global__ void index_kernel(Index total, int rows, int cols, F f) {
#pragma unroll 1
  for (Index index = Index{blockIdx.x} * blockDim.x + threadIdx.x; index < total; index += gridDim.x * blockDim.x) {
    const Index column = index / rows;
    f(static_cast<int>(column / cols), static_cast<int>(index % rows), static_cast<int>(column % cols));
  }
}

/// As on a CPU, with neighbouring threads on neighbouring i. So where `rows` is 32, i is the lane of a whole warp.
template <class F> void for_each_index(Gpu& gpu, int count, int rows, int cols, F f) {
  constexpr int threads = 128;
  constexpr int blocks_for_multiprocessor = 64;
  const Index total = Index{count} * rows * cols;
  if (total == 0) return;
  const Index blocks =
      std::min<Index>(ceil_div(total, threads), blocks_for_multiprocessor * gpu.properties().multiprocessors);
  index_kernel<<<blocks, threads, 0, gpu.stream()>>>(total, rows, cols, f);
  check_launch("for_each_index");
}

template <class T, class F> void for_each_index(Gpu& gpu, Packed<T> a, F f) {
  for_each_index(gpu, a.count, a.rows, a.cols, f);
}

/// cuBLAS would pad tiny members to its tiles.
template <class T> void multiply(Gpu& gpu, Product product, Packed<T> a, Packed<T> b, Packed<T> c) {
  const bool turns_a = product.op_a == Op::adjoint, turns_b = product.op_b == Op::adjoint;
  const int inner = turns_a ? a.rows : a.cols;
  if (Index{c.rows} * c.cols * inner > 2048) return multiply_by_blas(gpu, product, a, b, c);
  const T alpha = convert<T>(product.alpha), beta = convert<T>(product.beta);
  for_each_index(gpu, c, [=] __device__(int k, int i, int j) {
    T sum = 0;
#pragma unroll 4
    for (int l = 0; l < inner; ++l)
      sum += (turns_a ? conj(a(k, l, i)) : a(k, i, l)) * (turns_b ? conj(b(k, j, l)) : b(k, l, j));
    c(k, i, j) = alpha * sum + (beta == T(0) ? beta : beta * c(k, i, j));
  });
}

/// Every lane gets the largest value of its group of `width` lanes.
__device__ inline double warp_max(double x, int width = warp_size) {
  for (int distance = width / 2; distance > 0; distance /= 2)
    x = std::fmax(x, __shfl_xor_sync(whole_warp, x, distance));
  return x;
}

/// Sets each byte of some whole members.
template <class T> void fill_bytes(Gpu& gpu, Packed<T> a, int byte) {
  check(cudaMemsetAsync(a.data, byte, a.count * a.stride * sizeof(T), gpu.stream()), "cudaMemsetAsync");
}

}  // namespace starla::core::batched
