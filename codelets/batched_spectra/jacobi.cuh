// Jacobi's methods on a GPU. A block is one warp, with a lane for each pair of columns of as many members as it holds.
#pragma once

#include <bit>

#include "codelets/batched_spectra/crew.cuh"
#include "codelets/batched_spectra/jacobi.hpp"
#include "codelets/batched_spectra/steps.cuh"

namespace starla::core::batched {

struct Lanes {
  int rank, size;

  __device__ static void sync() { __syncwarp(); }
  __device__ double max(double x) const { return warp_max(x, size); }
  __device__ static bool goes_on(bool must) { return __any_sync(whole_warp, must); }
};

template <class W> struct JacobiPlan {
  JacobiPlan(const GpuProperties& gpu, Index count, Shape shape)
      : lanes(std::bit_ceil(static_cast<unsigned>(std::clamp<Index>(shape.cols / 2, 1, warp_size)))),
        entries(JacobiWork<W, Lanes>::ld_for(shape) * shape.cols),
        blocks(ceil_div(count * lanes, warp_size)),
        block_bytes(warp_size / lanes * entries * sizeof(W)),
        is_on_chip(block_bytes <= gpu.shared_bytes) {}

  Index scratch_bytes() const { return is_on_chip ? 0 : Scratch::bytes_for<std::byte>(blocks * block_bytes); }

  int lanes, entries;  ///< for a member
  Index blocks, block_bytes;
  bool is_on_chip;
};

/// Lanes beyond the last member do that one again, so that the warp stays whole.
template <class W, class Routine>
__global__ void jacobi_kernel(Routine routine, JacobiPlan<W> plan, Verdict* verdicts, W* scratch) {
  const Index team = (Index{blockIdx.x} * warp_size + threadIdx.x) / plan.lanes;
  const Index k = team < routine.a.count ? team : routine.a.count - 1;
  W* const memory =
      plan.is_on_chip ? shared_memory<W>() + threadIdx.x / plan.lanes * plan.entries : scratch + team * plan.entries;
  verdicts[k] = routine(Lanes{static_cast<int>(threadIdx.x) % plan.lanes, plan.lanes}, memory, k);
}

template <class Routine> void run_jacobi(Gpu& gpu, Scratch scratch, Verdict* verdicts, const Routine& routine) {
  using W = typename Routine::W;
  const JacobiPlan<W> plan(gpu.properties(), routine.a.count, routine.a.shape);
  const auto kernel = jacobi_kernel<W, Routine>;
  allow_shared_memory(gpu, kernel);
  W* const memory = scratch.take<W>(plan.scratch_bytes() / sizeof(W));
  kernel<<<plan.blocks, warp_size, plan.is_on_chip ? plan.block_bytes : 0, gpu.stream()>>>(routine, plan, verdicts,
                                                                                           memory);
  check_launch("jacobi");
}

}  // namespace starla::core::batched
