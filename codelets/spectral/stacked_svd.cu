// A block for each matrix, and a warp for each pair of columns. They rotate G = op(A), which is tall, until its columns
// are orthogonal. V lies under G, so that it gets the same rotations.
#include "codelets/base/launch.cuh"
#include "codelets/spectral/stacked_svd.hpp"

namespace starla::core {
namespace {

constexpr int jacobi_warps = 32;
constexpr int most_jacobi_sweeps = 40;

/// Makes the first `rows` entries of two columns orthogonal, and tells whether they were not.
template <class T> __device__ bool rotate_pair(T* x, T* y, int rows, int height, Real<T> tolerance) {
  using R = Real<T>;
  R xx = 0, yy = 0;
  T xy = 0;
  for (int i = threadIdx.x; i < rows; i += warp_size) {
    xx += abs_squared(x[i]);
    yy += abs_squared(y[i]);
    xy += conj(x[i]) * y[i];
  }
  xx = warp_sum(xx);
  yy = warp_sum(yy);
  xy = warp_sum(xy);
  const R overlap = is_complex<T> ? std::hypot(real(xy), imag(xy)) : std::fabs(real(xy));
  if (!(overlap > tolerance * std::sqrt(xx) * std::sqrt(yy))) return false;
  const R gap = (yy - xx) / 2;
  const R tangent = overlap / (gap + std::copysign(std::hypot(gap, overlap), gap));
  const R cosine = 1 / std::sqrt(1 + tangent * tangent);
  const T sine = xy / overlap * (cosine * tangent);
  for (int i = threadIdx.x; i < height; i += warp_size) {
    const T left = x[i];
    const T right = y[i];
    x[i] = left * cosine - conj(sine) * right;
    y[i] = sine * left + right * cosine;
  }
  return true;
}

/// The columns meet as in a round-robin tournament, in which the last one keeps its seat.
template <class T> __device__ bool jacobi_sweep(View<T> g, int rows) {
  const int rounds = static_cast<int>(round_up(g.cols, 2)) - 1;
  const auto tolerance = static_cast<Real<T>>(std::sqrt(static_cast<double>(rows + 4)) * epsilon<T>);
  bool has_rotated = false;
  for (int round = 0; round < rounds; ++round) {
    for (int pair = threadIdx.y; 2 * pair < rounds; pair += jacobi_warps) {
      const int p = (round + pair) % rounds;
      const int q = pair == 0 ? rounds : (round + rounds - pair) % rounds;
      if (q < g.cols) has_rotated |= rotate_pair(&g(0, p), &g(0, q), rows, static_cast<int>(g.rows), tolerance);
    }
    __syncthreads();
  }
  return __syncthreads_or(has_rotated);
}

template <class T> __device__ Real<T> squared_length(const T* x, Index rows) {
  Real<T> sum = 0;
  for (int i = threadIdx.x; i < rows; i += warp_size) sum += abs_squared(x[i]);
  return warp_sum(sum);
}

template <class T>
__global__ __launch_bounds__(jacobi_warps* warp_size) void jacobi_kernel(StackedSvd<T> stacks, In<T> all_a,
                                                                         View<T> all_u, View<Real<T>> all_values,
                                                                         View<T> all_vt, int* info, View<T> work) {
  __shared__ Real<T> sigma[StackedSvd<T>::largest_order];
  const In<T> a = stacks.a.at(all_a, blockIdx.x);
  const bool is_tall = a.rows >= a.cols;
  const int rows = static_cast<int>(is_tall ? a.rows : a.cols);
  const int order = static_cast<int>(is_tall ? a.cols : a.rows);
  const View<T> g = work.col_range(Index{blockIdx.x} * order, order);
  for (int j = threadIdx.y; j < order; j += jacobi_warps) {
    for (int i = threadIdx.x; i < g.rows; i += warp_size)
      g(i, j) = i >= rows ? T(i - rows == j ? 1 : 0) : (is_tall ? a(i, j) : conj(a(j, i)));
  }
  __syncthreads();
  int sweeps = 0;
  while (sweeps < most_jacobi_sweeps && jacobi_sweep(g, rows)) ++sweeps;

  // Rounded rotations stretch a column of G and that of V alike.
  bool is_good = sweeps < most_jacobi_sweeps;
  for (int j = threadIdx.y; j < order; j += jacobi_warps) {
    const Real<T> square = squared_length(&g(0, j), rows);
    const Real<T> stretch = squared_length(&g(rows, j), order);
    is_good &= is_safe_square(square);
    if (threadIdx.x == 0) sigma[j] = std::sqrt(square / stretch);
  }
  is_good = __syncthreads_and(is_good);
  if (threadIdx.x == 0 && threadIdx.y == 0) info[blockIdx.x] = is_good ? 0 : 1;

  const View<T> u = stacks.u.at(all_u, blockIdx.x);
  const View<T> vt = stacks.vt.at(all_vt, blockIdx.x);
  for (int j = threadIdx.y; j < order; j += jacobi_warps) {
    int ahead = 0;
    for (int k = threadIdx.x; k < order; k += warp_size)
      ahead += sigma[k] > sigma[j] || (sigma[k] == sigma[j] && k < j);
    const int place = is_good ? warp_sum(ahead) : j;
    const Real<T> lengths[] = {std::sqrt(squared_length(&g(0, j), rows)),
                               std::sqrt(squared_length(&g(rows, j), order))};
    if (threadIdx.x == 0) stacks.values.at(all_values, blockIdx.x)(place) = is_good ? sigma[j] : 0;
    for (int i = threadIdx.x; i < g.rows; i += warp_size) {
      const T entry = is_good ? g(i, j) / (i < rows ? lengths[0] : lengths[1]) : T(0);
      if ((i < rows) == is_tall)
        u(i < rows ? i : i - rows, place) = entry;
      else
        vt(place, i < rows ? i : i - rows) = conj(entry);
    }
  }
}

}  // namespace

template <class T>
void StackedSvd<T>::cuda(Gpu& gpu, In<T> all_a, Out<T> all_u, Out<Real<T>> all_values, Out<T> all_vt, Out<int> info,
                         Out<T> work) const {
  jacobi_kernel<T><<<info.rows, dim3(warp_size, jacobi_warps), 0, gpu.stream()>>>(*this, all_a, all_u, all_values,
                                                                                  all_vt, info.data, work);
  check_launch(name);
}

#define INSTANTIATE(T) \
  template void StackedSvd<T>::cuda(Gpu&, In<T>, Out<T>, Out<Real<T>>, Out<T>, Out<int>, Out<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
