#pragma once

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "codelets/base/launch.cuh"
#include "codelets/partition/parallel.hpp"

namespace starla::core {

template <class F> __global__ void index_kernel(Index count, F f) {
  const Index k = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (k < count) f(static_cast<int>(k));
}

template <class F> void for_each_index(Gpu& gpu, Index count, F f) {
  constexpr int threads = 128;
  if (count > 0) index_kernel<<<ceil_div(count, threads), threads, 0, gpu.stream()>>>(count, f);
  check_launch("for_each_index");
}

/// Runs algorithm(memory, bytes), after it has said how much it needs.
template <class F> void with_cub(Gpu& gpu, F algorithm) {
  std::size_t bytes = 0;
  check(algorithm(nullptr, bytes), "CUB");
  Gpu::Workspace workspace(gpu);
  check(algorithm(workspace.take<char>(static_cast<Index>(bytes)).data, bytes), "CUB");
}

template <class T> void exclusive_sum(Gpu& gpu, View<T> x) {
  with_cub(gpu, [&](void* memory, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(memory, bytes, x.data, x.data, static_cast<int>(x.rows), gpu.stream());
  });
}

inline void sort_pairs(Gpu& gpu, View<Key> keys, View<int> values, int bits) {
  cub::DoubleBuffer<Key> key_buffers(&keys(0, 0), &keys(0, 1));
  cub::DoubleBuffer<int> value_buffers(&values(0, 0), &values(0, 1));
  with_cub(gpu, [&](void* memory, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(memory, bytes, key_buffers, value_buffers, static_cast<int>(keys.rows), 0,
                                           bits, gpu.stream());
  });
  const auto bring_home = [&](auto* home, auto* current) {
    if (current == home) return;
    check(cudaMemcpyAsync(home, current, keys.rows * sizeof *home, cudaMemcpyDeviceToDevice, gpu.stream()),
          "cudaMemcpyAsync");
  };
  bring_home(keys.data, key_buffers.Current());
  bring_home(values.data, value_buffers.Current());
}

}  // namespace starla::core
