#include "tasks/cost_model.hpp"

#include "tasks/runtime.hpp"

namespace starla::core {
namespace {

constexpr double task_latency = 2e-6;
constexpr double core_bandwidth = 8e9;
constexpr double launch_latency = 12e-6;
/// StarPU counts the transfer of a task's inputs, but not that its results must return to the GPU,
/// perhaps through fresh pageable memory.
constexpr double return_bandwidth = 2e9;

}  // namespace

double cpu_seconds(const Load& load) {
  Runtime& runtime = Runtime::current();
  const double rate = runtime.cpu_rate() * (load.cost.precision == 64 ? 1 : 2);
  const double detour = runtime.gpus().empty() ? 0 : static_cast<double>(load.held_bytes) / return_bandwidth;
  return task_latency + load.cost.flops / rate + static_cast<double>(load.touched_bytes) / core_bandwidth + detour;
}

double gpu_seconds(const Load& load) {
  const GpuProperties& gpu = Runtime::current().machine().gpus.front();
  const double rate = load.cost.precision == 64 ? gpu.flops64 : (load.cost.precision == 32 ? gpu.flops32 : gpu.flops16);
  return load.cost.launches * launch_latency + load.cost.flops / rate +
         static_cast<double>(load.touched_bytes) / gpu.bandwidth;
}

}  // namespace starla::core
