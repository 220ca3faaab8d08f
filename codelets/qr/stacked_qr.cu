// A block for each matrix, which stays in the caches, and a warp for each column. It follows geqr2 and ung2r.
#include "codelets/base/launch.cuh"
#include "codelets/qr/real_diagonal.hpp"
#include "codelets/qr/reflector.hpp"
#include "codelets/qr/stacked_qr.hpp"

namespace starla::core {
namespace {

constexpr int stacked_qr_warps = 32;

/// Applies the reflector that column j of A makes to the columns of C from `first` on.
template <class T> __device__ Reflector<T> reflect_columns(View<T> a, int j, View<T> c, int first) {
  const T* const x = &a(0, j);
  const int rows = static_cast<int>(a.rows);
  const Reflector<T> h(x[j], real(warp_dot(x, x, j + 1, rows)));
  for (int col = first + threadIdx.y; col < c.cols; col += stacked_qr_warps) {
    T* const y = &c(0, col);
    const T head = y[j];
    const T weight = (head + conj(h.scale) * warp_dot(x, y, j + 1, rows)) * h.tau;
    __syncwarp();
    if (threadIdx.x == 0) y[j] = head - weight;
    for (int i = j + 1 + threadIdx.x; i < rows; i += warp_size) y[i] -= x[i] * (h.scale * weight);
  }
  __syncthreads();
  return h;
}

/// A keeps each column as it was when its turn came, so the same reflector follows from it twice.
template <class T>
__global__ __launch_bounds__(stacked_qr_warps* warp_size) void stacked_qr_kernel(StackedQr<T> stacks, View<T> all_a,
                                                                                 View<T> all_q, View<T> all_r,
                                                                                 int* info) {
  const View<T> a = stacks.a.at(all_a, blockIdx.x);
  const View<T> q = stacks.q.at(all_q, blockIdx.x);
  const View<T> r = stacks.r.at(all_r, blockIdx.x);
  const bool is_first = threadIdx.x == 0 && threadIdx.y == 0;
  bool is_safe = true;
  for (int j = threadIdx.y; j < a.cols; j += stacked_qr_warps) {
    is_safe &= is_safe_square(real(warp_dot(&a(0, j), &a(0, j), 0, static_cast<int>(a.rows))));
    for (int i = threadIdx.x; i < a.rows && j < q.cols; i += warp_size) q(i, j) = 0;
  }
  is_safe = __syncthreads_and(is_safe);
  if (is_first) info[blockIdx.x] = is_safe ? 0 : 1;

  for (int j = 0; j < q.cols; ++j) {
    const Reflector<T> h = reflect_columns(a, j, a, j + 1);
    if (!is_first) continue;
    const Polar<T> pivot(h.beta);
    r(j, j) = pivot.length;
    q(j, j) = pivot.phase;
  }
  __syncthreads();
  for (int j = threadIdx.y; j < r.cols; j += stacked_qr_warps) {
    for (int i = threadIdx.x; i < r.rows; i += warp_size) {
      if (i != j) r(i, j) = i < j ? conj(q(i, i)) * a(i, j) : T(0);
    }
  }
  __syncthreads();
  for (int j = static_cast<int>(q.cols) - 1; j >= 0; --j) reflect_columns(a, j, q, j);
}

}  // namespace

template <class T> void StackedQr<T>::cuda(Gpu& gpu, InOut<T> all_a, Out<T> all_q, Out<T> all_r, Out<int> info) const {
  stacked_qr_kernel<T>
      <<<info.rows, dim3(warp_size, stacked_qr_warps), 0, gpu.stream()>>>(*this, all_a, all_q, all_r, info.data);
  check_launch(name);
}

#define INSTANTIATE(T) template void StackedQr<T>::cuda(Gpu&, InOut<T>, Out<T>, Out<T>, Out<int>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
