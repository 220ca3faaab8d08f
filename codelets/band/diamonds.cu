// A warp keeps two hops of 16 real columns of X in registers, transposed, and slides down one group of sweeps after
// another. Those are the real and the imaginary parts of 8 columns of a complex X. The diamonds pass through shared
// memory. The accumulators of one product are the left operand of the next.
#include <cuda_pipeline.h>

#include "codelets/band/diamonds.hpp"
#include "codelets/base/mma.cuh"

namespace starla::core {
namespace {

constexpr int sliding_threads = 128, diamond_stages = 4;
template <class T> constexpr int columns_of_warp = is_complex<T> ? 8 : 16;

/// result := the sum of `count` slabs of 8 rows, each times a block of the diamond, or its conjugate. right(k, plane)
/// gives a lane's entries of block k. A long real sum goes in turn to two accumulators, so that its products overlap.
template <class T, int count, class F>
__device__ void sum_products(const double (*slabs)[4], bool conjugates, F right, double (&result)[4]) {
  constexpr int planes = is_complex<T> ? 2 : 1, chains = count > 1 && !is_complex<T> ? 2 : 1;
  double sums[planes][chains][4] = {};
#pragma unroll
  for (int k = 0; k < count; ++k) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
#pragma unroll
      for (int plane = 0; plane < planes; ++plane) {
        const double2 pair = right(k, plane);
        mma_16x8x4(slabs[k][half], slabs[k][half + 2], half == 0 ? pair.x : pair.y, sums[plane][half % chains]);
      }
    }
  }
#pragma unroll
  for (int e = 0; e < 4; ++e) {
    const auto total = [&](int plane, int at) {
      double sum = sums[plane][0][at];
#pragma unroll
      for (int chain = 1; chain < chains; ++chain) sum += sums[plane][chain][at];
      return sum;
    };
    result[e] = total(0, e);
    if constexpr (is_complex<T>) result[e] += (e < 2) == conjugates ? total(1, e ^ 2) : -total(1, e ^ 2);
  }
}

/// The slabs of X from this one on := the diamond times themselves.
template <class T> __device__ void apply_diamond(const double* diamond, double (*x)[4]) {
  using D = Diamonds<T>;
  constexpr int slabs = D::height / 8;
  const int lane = threadIdx.x % warp_size, group = lane / 4, place = lane % 4;
  const auto pair_at = [&](int at, int plane) {
    return *reinterpret_cast<const double2*>(diamond + plane * D::plane + at);
  };
  double w[4], z[4];
  sum_products<T, slabs>(
      x, true, [&](int k, int plane) { return pair_at(64 * k + D::v(2 * place, group), plane); }, w);
  sum_products<T, 1>(
      &w, false, [&](int, int plane) { return pair_at(D::n(0, 0) + 2 * lane, plane); }, z);
#pragma unroll
  for (int plane = 0; plane < (is_complex<T> ? 2 : 1); ++plane) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      // The imaginary parts of V meet i·Z.
      const double upper = plane == 0 ? z[half] : -z[half + 2], lower = plane == 0 ? z[half + 2] : z[half];
#pragma unroll
      for (int k = 0; k < slabs; ++k)
        mma_16x8x4(upper, lower, diamond[plane * D::plane + 64 * k + D::v(group, place + 4 * half)], x[k]);
    }
  }
}

template <class T>
__global__ __launch_bounds__(sliding_threads, 2) void slide_kernel(Diamonds<T> diamonds, In<double> storage,
                                                                   View<T> x) {
  using D = Diamonds<T>;
  using Pair = Complex<Real<T>>;  // two real rows, or one complex row
  constexpr int slabs = D::width / 8, in_stage = is_complex<T> ? 1 : 2, in_ring = diamond_stages * in_stage;
  __shared__ alignas(16) double ring[in_ring][D::size];
  const Index count = diamonds.count();
  Index fetched = 0;
  const auto fetch = [&](int stage) {
    constexpr int pairs = D::size / 2;
#pragma unroll
    for (int k = 0; k < in_stage * pairs / sliding_threads; ++k) {
      const int at = threadIdx.x + k * sliding_threads;
      if (fetched < count)
        __pipeline_memcpy_async(&ring[stage * in_stage][0] + 2 * at, &storage(2 * (at % pairs), fetched + at / pairs),
                                16);
    }
    __pipeline_commit();
    fetched += in_stage;
  };
  for (int stage = 0; stage < diamond_stages - 1; ++stage) fetch(stage);

  const Index column = (Index{blockIdx.x} * sliding_threads + threadIdx.x) / warp_size * columns_of_warp<T> +
                       threadIdx.x % warp_size / 4;
  const auto for_each_pair = [&](Index row, auto f) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const Position corner = is_complex<T> ? Position{row + half, column} : Position{row, column + 8 * half};
      if (corner.col >= x.cols) continue;
      T* const first = &x(corner.row + 2 * (threadIdx.x % 4), corner.col);
#pragma unroll
      for (int k = 0; k < slabs; ++k) f(k, half, *reinterpret_cast<Pair*>(first + 8 * k));
    }
  };
  // Where a lane holds the parts of a pair.
  const auto place = [](int half, int part) { return is_complex<T> ? 2 * part + half : 2 * half + part; };
  double window[2 * slabs][4] = {};
  Pair next[slabs][2] = {};
  const auto load = [&](Index row) { for_each_pair(row, [&](int k, int half, Pair at) { next[k][half] = at; }); };
  const auto store = [&](Index row) {
    for_each_pair(row, [&](int k, int half, Pair& at) {
      at = {static_cast<Real<T>>(window[k][place(half, 0)]), static_cast<Real<T>>(window[k][place(half, 1)])};
    });
  };
  const auto slide = [&] {
#pragma unroll
    for (int k = 0; k < 4 * slabs; ++k) {
      const int slab = k / 4, half = k % 4 / 2, at = place(half, k % 2);
      window[slab][at] = window[slabs + slab][at];
      window[slabs + slab][at] = k % 2 == 0 ? next[slab][half].re : next[slab][half].im;
    }
  };

  for (Index g = diamonds.blocks.groups() - 1; g >= 0; --g) {
    const Index end = diamonds.blocks.first_row(0, diamonds.blocks.hops());
    Index row = diamonds.blocks.first_row(g, 0);
    load(row);
    slide();
    load(row + D::width);
    for (slide(); row < end; row += D::width) {
      if (row + D::width < end) load(row + 2 * D::width);
#pragma unroll
      for (int k = 0; k < D::in_block; ++k) {
        if (k % in_stage == 0) {
          __pipeline_wait_prior(diamond_stages - 2);
          __syncthreads();
          fetch((k / in_stage + diamond_stages - 1) % diamond_stages);
        }
        apply_diamond<T>(ring[k % in_ring], window + D::in_block - 1 - k);
      }
      store(row);
      slide();
    }
    store(row);
  }
}

}  // namespace

template <class T> void GroupDiamonds<T>::cuda(Gpu& gpu, In<T> record, Out<double> storage) const {
  run(gpu, record, storage);
}

template <class T> void ApplyDiamonds<T>::cuda(Gpu& gpu, In<double> storage, InOut<T> x) const {
  const Index blocks = ceil_div(x.cols, sliding_threads / warp_size * columns_of_warp<T>);
  slide_kernel<T><<<blocks, sliding_threads, 0, gpu.stream()>>>(diamonds, storage, x);
  check_launch("undo_chase");
}

#define INSTANTIATE(T)                                                  \
  template void GroupDiamonds<T>::cuda(Gpu&, In<T>, Out<double>) const; \
  template void ApplyDiamonds<T>::cuda(Gpu&, In<double>, InOut<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
