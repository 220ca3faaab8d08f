// What the peers on a GPU share.
#pragma once

#include "codelets/base/cuda_status.hpp"
#include "drivers/bench/peers.hpp"
#include "drivers/bench/whole_array.hpp"

namespace starla::bench {

/// Owns GPU memory, and counts it.
class GpuArrays {
 public:
  GpuArrays() = default;
  GpuArrays(const GpuArrays&) = delete;
  GpuArrays& operator=(const GpuArrays&) = delete;
  ~GpuArrays() {
    for (void* memory : blocks_) cudaFree(memory);
  }

  template <class T> T* allocate(std::size_t count) {
    core::check(cudaMalloc(&blocks_.emplace_back(), count * sizeof(T)), "cudaMalloc");
    bytes += static_cast<Index>(count * sizeof(T));
    return static_cast<T*>(blocks_.back());
  }
  template <class T> core::View<T> allocate_like(const core::Matrix<T>& a) {
    return {allocate<T>(a.shape().size()), a.rows(), a.cols(), a.rows()};
  }

  Index bytes = 0;

 private:
  std::vector<void*> blocks_;
};

template <class T> void copy_anywhere(core::View<T> from, core::View<T> to) {
  core::check(cudaMemcpy2D(to.data, to.ld * sizeof(T), from.data, from.ld * sizeof(T), from.rows * sizeof(T), from.cols,
                           cudaMemcpyDefault),
              "cudaMemcpy2D");
}
template <class T> void to_gpu(const core::Matrix<T>& a, core::View<T> whole) {
  for_each_block(a, whole, copy_anywhere<T>);
}
template <class T> void from_gpu(core::View<T> whole, const core::Matrix<T>& a) {
  for_each_block(a, whole, [](core::View<T> tile, core::View<T> block) { copy_anywhere(block, tile); });
}

inline double seconds_on_gpu(const std::function<void()>& work) {
  const auto wait = [] { core::check(cudaDeviceSynchronize(), "cudaDeviceSynchronize"); };
  wait();
  return seconds_of([&] {
    work();
    wait();
  });
}

}  // namespace starla::bench
