#include "codelets/backend/gpu_driver.hpp"
#include "tests/support/runtime.hpp"

#ifdef STARLA_CUDA
#include <cuda_runtime_api.h>

#include <set>

namespace starla::test {
namespace {

TEST(UserDevice, AnOperatorStaysOnTheGpuThatItNames) {
  if (core::gpu_driver::devices().size() < 3) GTEST_SKIP() << "needs three GPUs";
  const WithRuntime gpus_alone({.cpus = 0});
  std::set<int> seen;
  const auto note_device = [&](const Multiplication<double>& m) {
    int device = -1;
    cudaGetDevice(&device);
    seen.insert(device);
    cudaMemcpyAsync(m.y, m.x, 50 * sizeof(double), cudaMemcpyDeviceToDevice, static_cast<cudaStream_t>(m.stream));
  };
  // Mock GPUs call the function for CPUs.
  const auto on = [&](std::optional<int> device) {
    return Operator::of<double>(shared_runtime(), 50, 50, {.cpu = note_device, .cuda = note_device, .device = device});
  };
  for (const std::optional<int> device : {std::optional(2), std::optional(1), std::optional<int>()}) {
    seen.clear();
    arnoldi(on(device) * Operator::load(shared_runtime(), "gen:normal:50x50", {.tile = 10}), 20);
    EXPECT_EQ(seen, std::set{device.value_or(0)});
  }
  EXPECT_TRUE(fails(Error::Kind::resources, "the operator is on GPU 99", [&] { on(99); }));
}

}  // namespace
}  // namespace starla::test
#endif
