#include "tests/support/both_bodies.hpp"

#ifdef STARLA_CUDA

#include "codelets/backend/gpu_driver.hpp"
#include "codelets/base/cuda_status.hpp"

namespace starla::test {

GpuBench::GpuBench() = default;

GpuBench::~GpuBench() {
  for (const auto& [host, device, bytes] : mirrors_) cudaFree(device);
}

core::Gpu& GpuBench::gpu() {
  constexpr Index workspace = 6 << 20;
  static auto* const memory = static_cast<std::byte*>(core::gpu_driver::allocate(0, workspace));
  static core::Gpu gpu(nullptr, core::gpu_driver::devices().front());
  gpu.set_workspace(memory, workspace);
  return gpu;
}

void* GpuBench::mirror(void* host, std::size_t bytes) {
  if (!has_gpu()) return host;
  void* device = nullptr;
  core::check(cudaMalloc(&device, bytes), "cudaMalloc");
  core::check(cudaMemcpy(device, host, bytes, cudaMemcpyDefault), "cudaMemcpy");
  mirrors_.emplace_back(host, device, bytes);
  return device;
}

void GpuBench::copy_back() {
  if (!has_gpu()) return;
  core::check(cudaDeviceSynchronize(), "the CUDA body");
  for (const auto& [host, device, bytes] : mirrors_)
    core::check(cudaMemcpy(host, device, bytes, cudaMemcpyDefault), "cudaMemcpy");
}

}  // namespace starla::test

#endif
