// A warp keeps 128 rows of 16 columns of X in registers, transposed, and slides down one group of sweeps after another.
// The diamonds pass through shared memory. The accumulators of one product are the left operand of the next.
#include <cuda_pipeline.h>

#include "codelets/band/diamonds.hpp"
#include "codelets/base/mma.cuh"

namespace starla::core {
namespace {

constexpr int sliding_threads = 128, columns_of_warp = 16;
constexpr int diamonds_in_stage = 2, diamond_stages = Diamonds::in_block / diamonds_in_stage;
constexpr int slabs = Diamonds::width / 8;  // of 8 rows, in one hop

/// The slabs of X from `first` on := the diamond times themselves.
template <int count> __device__ void apply_diamond(const double* diamond, double (&x)[count][4], int first) {
  const int group = threadIdx.x % warp_size / 4;
  const int place = threadIdx.x % 4;
  const auto pair_at = [&](int at) { return *reinterpret_cast<const double2*>(diamond + at); };
  double w[2][4] = {};
#pragma unroll
  for (int k = 0; k <= slabs; ++k) {
    const double2 v = pair_at(64 * k + Diamonds::v(2 * place, group));
    mma_16x8x4(x[first + k][0], x[first + k][2], v.x, w[0]);
    mma_16x8x4(x[first + k][1], x[first + k][3], v.y, w[1]);
  }
  double z[4] = {};
  const double2 n = pair_at(Diamonds::n(0, 0) + 2 * (threadIdx.x % warp_size));
  mma_16x8x4(w[0][0] + w[1][0], w[0][2] + w[1][2], n.x, z);
  mma_16x8x4(w[0][1] + w[1][1], w[0][3] + w[1][3], n.y, z);
#pragma unroll
  for (int half = 0; half < 2; ++half) {
#pragma unroll
    for (int k = 0; k <= slabs; ++k)
      mma_16x8x4(z[half], z[half + 2], diamond[64 * k + Diamonds::v(group, place + 4 * half)], x[first + k]);
  }
}

template <class R>
__global__ __launch_bounds__(sliding_threads, 2) void slide_kernel(Diamonds diamonds, In<double> storage, View<R> x) {
  using Pair = Complex<R>;  // two rows, in one access
  __shared__ alignas(16) double ring[Diamonds::in_block][Diamonds::size];
  const Index count = diamonds.count();
  Index fetched = 0;
  const auto fetch = [&](int stage) {
    constexpr int pairs = Diamonds::size / 2;
#pragma unroll
    for (int k = 0; k < diamonds_in_stage * pairs / sliding_threads; ++k) {
      const int at = threadIdx.x + k * sliding_threads;
      if (fetched < count) {
        __pipeline_memcpy_async(&ring[stage * diamonds_in_stage][0] + 2 * at,
                                &storage(2 * (at % pairs), fetched + at / pairs), 16);
      }
    }
    __pipeline_commit();
    fetched += diamonds_in_stage;
  };
  for (int stage = 0; stage < diamond_stages - 1; ++stage) fetch(stage);

  const Index column =
      (Index{blockIdx.x} * sliding_threads + threadIdx.x) / warp_size * columns_of_warp + threadIdx.x % warp_size / 4;
  const auto for_each_pair = [&](Index row, auto f) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (column + 8 * half >= x.cols) continue;
      Pair* const pairs = reinterpret_cast<Pair*>(&x(row + 2 * (threadIdx.x % 4), column + 8 * half));
#pragma unroll
      for (int k = 0; k < slabs; ++k) f(k, half, pairs[4 * k]);
    }
  };
  double window[2 * slabs][4] = {};
  Pair next[slabs][2] = {};
  const auto load = [&](Index row) { for_each_pair(row, [&](int k, int half, Pair at) { next[k][half] = at; }); };
  const auto store = [&](Index row) {
    for_each_pair(row, [&](int k, int half, Pair& at) {
      at = {static_cast<R>(window[k][2 * half]), static_cast<R>(window[k][2 * half + 1])};
    });
  };
  const auto slide = [&] {
#pragma unroll
    for (int k = 0; k < 4 * slabs; ++k) {
      window[k / 4][k % 4] = window[slabs + k / 4][k % 4];
      window[slabs + k / 4][k % 4] = k % 2 == 0 ? next[k / 4][k % 4 / 2].re : next[k / 4][k % 4 / 2].im;
    }
  };

  for (Index g = diamonds.blocks.groups() - 1; g >= 0; --g) {
    const Index end = diamonds.blocks.first_row(0, diamonds.blocks.hops());
    Index row = diamonds.blocks.first_row(g, 0);
    load(row);
    slide();
    load(row + Diamonds::width);
    for (slide(); row < end; row += Diamonds::width) {
      if (row + Diamonds::width < end) load(row + 2 * Diamonds::width);
#pragma unroll
      for (int k = 0; k < Diamonds::in_block; ++k) {
        if (k % diamonds_in_stage == 0) {
          __pipeline_wait_prior(diamond_stages - 2);
          __syncthreads();
          fetch((k / diamonds_in_stage + diamond_stages - 1) % diamond_stages);
        }
        apply_diamond(ring[k], window, Diamonds::in_block - 1 - k);
      }
      store(row);
      slide();
    }
    store(row);
  }
}

}  // namespace

template <class R> void GroupDiamonds<R>::cuda(Gpu& gpu, In<R> record, Out<double> storage) const {
  run(gpu, record, storage);
}

template <class R> void ApplyDiamonds<R>::cuda(Gpu& gpu, In<double> storage, InOut<R> x) const {
  const Index blocks = ceil_div(x.cols, sliding_threads / warp_size * columns_of_warp);
  slide_kernel<R><<<blocks, sliding_threads, 0, gpu.stream()>>>(diamonds, storage, x);
  check_launch("undo_chase");
}

#define INSTANTIATE(R)                                                  \
  template void GroupDiamonds<R>::cuda(Gpu&, In<R>, Out<double>) const; \
  template void ApplyDiamonds<R>::cuda(Gpu&, In<double>, InOut<R>) const;
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace starla::core
