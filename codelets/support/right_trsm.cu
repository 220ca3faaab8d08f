#include "codelets/support/blas.hpp"
#include "codelets/support/substitute.cuh"

namespace starla::core {
namespace {

constexpr int threads = 512;

/// Solves x·U = b for each row, where U is Lᴴ, or L with its rows and columns reversed.
template <class T, int order> __global__ __launch_bounds__(threads) void right_trsm_kernel(Op op, In<T> l, View<T> b) {
  __shared__ T upper[order][order + 1];
  __shared__ Real<T> reciprocal[order];
  const int n = static_cast<int>(l.rows);
  const auto place = [=](int k) { return op == Op::adjoint ? k : n - 1 - k; };

  const int lane = threadIdx.x % lanes_per_row;
  const Index row = (Index{blockIdx.x} * threads + threadIdx.x) / lanes_per_row;
  T x[order / lanes_per_row];
#pragma unroll
  for (int slot = 0; slot < order / lanes_per_row; ++slot) {
    const int k = slot * lanes_per_row + lane;
    x[slot] = row < b.rows && k < n ? b(row, place(k)) : T(0);
  }
#pragma unroll
  for (int first = 0; first < order * order; first += threads) {
    const int fast = (first + threadIdx.x) % order;
    const int slow = (first + threadIdx.x) / order;
    const int j = op == Op::adjoint ? slow : fast;
    const int k = op == Op::adjoint ? fast : slow;
    T entry = 0;
    if (j <= k && k < n) entry = op == Op::adjoint ? conj(l(k, j)) : l(place(j), place(k));
    if (j == k) reciprocal[j] = k < n ? 1 / real(entry) : 0;
    upper[j][k] = j < k ? entry : T(0);
  }
  __syncthreads();

  substitute(x, upper, reciprocal);
#pragma unroll
  for (int slot = 0; slot < order / lanes_per_row; ++slot) {
    const int k = slot * lanes_per_row + lane;
    if (row < b.rows && k < n) b(row, place(k)) = x[slot];
  }
}

}  // namespace

template <class T> void leaf::right_trsm(Gpu& gpu, Op op, In<T> l, View<T> b) {
  const auto blocks = static_cast<unsigned>(ceil_div(b.rows * lanes_per_row, threads));
  constexpr int order = gpu_right_trsm_order<T>;
  right_trsm_kernel<T, order><<<blocks, threads, 0, gpu.stream()>>>(op, l, b);
  check_launch("right_trsm");
}

#define INSTANTIATE(T) template void leaf::right_trsm<T>(Gpu&, Op, In<T>, View<T>);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
