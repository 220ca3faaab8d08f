// One persistent kernel: each block takes every P-th sweep, and publishes how far it has come.
#include <climits>
#include <cuda/atomic>

#include "codelets/band/chase.hpp"
#include "codelets/base/launch.cuh"
#include "codelets/qr/reflector.hpp"

namespace starla::core {
namespace {

constexpr int side = 16;  // a block of the band is dealt out over side × side threads
constexpr int chase_threads = side * side;
constexpr int flag_spacing = 8;  // ints; one memory sector for each sweep

template <class T> struct ChaseWork {
  Chase<T> chase;
  View<T> left, right, carry;
  int* progress;
};

template <class T, int size> struct Shared {
  T partial[side][size + 1];
  T head_row[size], weight[size], v[size];
  T beta;
  Real<T> tau;
};

/// Other multiprocessors write the band, so loads must pass by L1.
template <class T> __device__ T load(const T* address) {
  if constexpr (is_complex<T>)
    return {__ldcg(&address->re), __ldcg(&address->im)};
  else
    return __ldcg(address);
}

template <class T, int size> __device__ T total(const Shared<T, size>& s, int k) {
  T sums[4] = {};
#pragma unroll
  for (int part = 0; part < side; ++part) sums[part % 4] += s.partial[part][k];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// M := H·M·H', where H is the reflection in `s` and H' takes its place and clears M's first row.
/// M is the block of `shape` at `origin`, or its adjoint; threads always run down the columns of memory.
template <bool adjoint, class T, int size>
__device__ void step(const ChaseWork<T>& work, Shared<T, size>& s, Position origin, Shape shape) {
  constexpr int each = size / side;
  const int down = threadIdx.x % side;
  const int across = threadIdx.x / side;
  const int row = adjoint ? across : down;  // this thread has the rows row + side·r of M
  const int col = adjoint ? down : across;

  T* columns[each];
#pragma unroll
  for (int k = 0; k < each; ++k) {
    columns[k] = work.chase.address(work.left, work.right, origin.row + down, origin.col + across + side * k);
  }
  T m[each][each];
  const auto for_each_own = [&](auto f) {
#pragma unroll
    for (int k = 0; k < each; ++k) {
#pragma unroll
      for (int l = 0; l < each; ++l) {
        f(adjoint ? m[k][l] : m[l][k], columns[k] + side * l,
          down + side * l < shape.rows && across + side * k < shape.cols);
      }
    }
  };
  for_each_own([](T& entry, T* address, bool inside) {
    entry = inside ? (adjoint ? conj(load(address)) : load(address)) : T(0);
  });

  T u[each];
#pragma unroll
  for (int r = 0; r < each; ++r) u[r] = s.v[row + side * r];
  const Real<T> tau_before = s.tau;
#pragma unroll
  for (int c = 0; c < each; ++c) {
    T sum = 0;
#pragma unroll
    for (int r = 0; r < each; ++r) sum += conj(u[r]) * m[r][c];
    s.partial[row][col + side * c] = sum;
    if (row == 0) s.head_row[col + side * c] = m[0][c];
  }
  __syncthreads();

  if (threadIdx.x < warp_size) {
    T x[size / warp_size];
    Real<T> tail = 0;
#pragma unroll
    for (int k = 0; k < size / warp_size; ++k) {
      const int j = threadIdx.x + k * warp_size;
      s.weight[j] = total(s, j) * tau_before;
      x[k] = conj(s.head_row[j] - s.weight[j]);
      if (j > 0) tail += abs_squared(x[k]);
    }
    const Reflector<T> h(shuffle(x[0], 0), warp_sum(tail));
#pragma unroll
    for (int k = 0; k < size / warp_size; ++k)
      s.v[threadIdx.x + k * warp_size] = k + threadIdx.x == 0 ? T(1) : x[k] * h.scale;
    s.beta = h.beta;
    s.tau = h.tau;
  }
  __syncthreads();

  T v[each];
#pragma unroll
  for (int c = 0; c < each; ++c) v[c] = s.v[col + side * c];
#pragma unroll
  for (int r = 0; r < each; ++r) {
    T sum = 0;
#pragma unroll
    for (int c = 0; c < each; ++c) {
      m[r][c] -= u[r] * s.weight[col + side * c];
      sum += m[r][c] * v[c];
    }
    s.partial[col][row + side * r] = sum;
  }
  __syncthreads();
  if (threadIdx.x < size) s.weight[threadIdx.x] = total(s, threadIdx.x) * s.tau;
  __syncthreads();

#pragma unroll
  for (int r = 0; r < each; ++r) {
#pragma unroll
    for (int c = 0; c < each; ++c) {
      m[r][c] -= s.weight[row + side * r] * conj(v[c]);
      if (row + r == 0) m[r][c] = col + c == 0 ? conj(s.beta) : T(0);
    }
  }
  for_each_own([](T& entry, T* address, bool inside) {
    if (inside) *address = adjoint ? conj(entry) : entry;
  });
}

template <class T, int size>
__global__ __launch_bounds__(chase_threads,
                             sizeof(T) <= 8 ? 3 : 1) void chase_kernel(const __grid_constant__ ChaseWork<T> work) {
  using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;
  __shared__ Shared<T, size> s;
  const Chase<T>& chase = work.chase;
  const Index width = chase.width;

  for (Index i = blockIdx.x; i < chase.sweeps; i += gridDim.x) {
    const auto range = chase.hops(i);
    const bool resumed = range.begin > 0;
    if (threadIdx.x < size) s.v[threadIdx.x] = resumed && threadIdx.x < width ? work.carry(threadIdx.x, i) : T(0);
    if (threadIdx.x == 0) s.tau = resumed ? real(work.carry(width, i)) : 0;

    // Different warps publish and wait, so that the two latencies overlap.
    const auto publish = [&](int steps_done) {
      __syncthreads();
      if (threadIdx.x == 0) Flag(work.progress[i * flag_spacing]).store(steps_done, cuda::memory_order_release);
    };
    int ahead = i == 0 ? INT_MAX : 0;
    for (int q = 2 * range.begin; q < 2 * range.end; ++q) {
      if (threadIdx.x == warp_size) {
        while (ahead < q + 3) ahead = Flag(work.progress[(i - 1) * flag_spacing]).load(cuda::memory_order_acquire);
      }
      __syncthreads();
      const Index c = chase.first_sweep + i + 1 + q / 2 * width;
      const Index cols = min(width, chase.order - c);
      const Index above = q == 0 ? 1 : width;
      if (q % 2 == 0)
        step<false>(work, s, {c - above, c}, {above, cols});
      else
        step<true>(work, s, {c, c}, {cols, cols});
      publish(q + 1);
      if (const int k = threadIdx.x - 2 * warp_size; chase.recorded > 0 && k >= 0 && k < width)
        work.carry(chase.record_row(q % 2 == 0 ? Side::right : Side::left, q / 2) + k, i) = k == 0 ? T(s.tau) : s.v[k];
    }
    publish(INT_MAX);
    if (threadIdx.x < width) work.carry(threadIdx.x, i) = s.v[threadIdx.x];
    if (threadIdx.x == 0) work.carry(width, i) = s.tau;
  }
}

}  // namespace

template <class T> void Chase<T>::cuda(Gpu& gpu, InOut<T> left, InOut<T> right, InOut<T> carry) const {
  const auto kernel = width <= 32 ? chase_kernel<T, 32> : chase_kernel<T, widest>;
  const Hops longest = hops(0);
  const Index busy = (longest.end - longest.begin) * 2 / 3 + 2;  // sweeps that can be under way at once
  const Index blocks = std::min({sweeps, busy, most_blocks(gpu, kernel, chase_threads)});
  Gpu::Workspace workspace(gpu);
  const View<int> progress = workspace.take<int>(sweeps * flag_spacing);
  check(cudaMemsetAsync(progress.data, 0, progress.rows * sizeof(int), gpu.stream()), "cudaMemsetAsync");
  launch_together(gpu, kernel, blocks, chase_threads, ChaseWork<T>{*this, left, right, carry, progress.data});
}

#define INSTANTIATE(T) template void Chase<T>::cuda(Gpu&, InOut<T>, InOut<T>, InOut<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
