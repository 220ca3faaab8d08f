// The blocks that share the rows of one matrix in their shared memory.
#pragma once

#include "codelets/base/launch.cuh"

namespace starla::core::batched {

/// Each caller allows the same, so calls from several threads do not disturb each other.
template <class Kernel> void allow_shared_memory(const Gpu& gpu, Kernel kernel) {
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, gpu.properties().shared_bytes),
        "cudaFuncSetAttribute");
}

/// A kernel's grid has the crews along x, and their blocks along y. The blocks of a crew wait for each other's mail, so
/// there are no more of them than run at once, and a crew takes one member after another.
struct Crew {
  /// A matrix goes to one block if it has at most `most_rows`. Otherwise the members go in as few waves as they can,
  /// and each wave spreads over the multiprocessors, but no thinner than `least_rows`.
  Crew(const Gpu& gpu, int count, int all_rows, int least_rows, int most_rows) : rows(all_rows), crews(count) {
    if (all_rows <= most_rows) return;
    const int multiprocessors = gpu.properties().multiprocessors;
    const Index at_once = std::max<Index>(multiprocessors / ceil_div(all_rows, most_rows), 1);
    crews = ceil_div(count, ceil_div(count, at_once));
    rows = std::max<Index>(ceil_div(all_rows, multiprocessors / crews), std::min(least_rows, most_rows));
    blocks = ceil_div(all_rows, rows);
  }

  template <class Arguments>
  void launch(Gpu& gpu, void (*kernel)(Arguments), int threads, Index bytes, Arguments arguments) const {
    allow_shared_memory(gpu, kernel);
    void* addresses[] = {&arguments};
    if (blocks > 1) {
      check(cudaLaunchCooperativeKernel(kernel, dim3(crews, blocks), threads, addresses, bytes, gpu.stream()),
            "cudaLaunchCooperativeKernel");
    } else {
      kernel<<<crews, threads, bytes, gpu.stream()>>>(arguments);
      check_launch("a block for each member");
    }
  }

  int rows;  ///< of a block
  int crews, blocks = 1;
};

template <class T> __device__ T* shared_memory() {
  extern __shared__ __align__(16) std::byte crew_memory[];
  return reinterpret_cast<T*>(crew_memory);
}

/// *use(i, x) = x for x = compute(i), at every `step`th index. The stores of four wait for all their loads, which the
/// compiler could not otherwise overlap.
template <class Compute, class Use>
__device__ void update_in_batches(int first, int end, int step, Compute compute, Use use) {
  using T = decltype(compute(first));
  constexpr int batch = 4;
  int i = first;
#pragma unroll 1
  for (; i + (batch - 1) * step < end; i += batch * step) {
    T values[batch];
    T* places[batch];
#pragma unroll
    for (int k = 0; k < batch; ++k) places[k] = use(i + k * step, values[k] = compute(i + k * step));
#pragma unroll
    for (int k = 0; k < batch; ++k) *places[k] = values[k];
  }
#pragma unroll 1
  for (; i < end; i += step) {
    const T value = compute(i);
    *use(i, value) = value;
  }
}

}  // namespace starla::core::batched
