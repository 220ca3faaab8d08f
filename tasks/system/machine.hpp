// What was asked of the runtime, and what it found.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "codelets/base/device.hpp"
#include "tasks/system/sizes.hpp"

namespace starla::core {

#ifdef STARLA_CUDA
constexpr bool built_with_cuda = true;
#else
constexpr bool built_with_cuda = false;
#endif
#ifdef STARLA_MPI
constexpr bool built_with_mpi = true;
#else
constexpr bool built_with_mpi = false;
#endif

/// Numbers the jobs of a runtime from 1 up.
using JobId = std::uint64_t;

enum class Backend { automatic, cuda, opencl };

/// A setting overrides its STARPU_* variable, which overrides the default.
struct Settings {
  std::optional<int> cpus, gpus;
  std::optional<Index> gpu_memory, host_memory;
  std::string scratch, trace;
  std::function<void(const std::string&)> on_trace_failure;
  std::optional<int> communicator;  ///< as MPI_Comm_c2f gives it
  bool alone = false;
  std::optional<Shape> grid;  ///< of ranks
  Backend backend = Backend::automatic;
  std::optional<int> home_gpu = {};  ///< with it, GPUs start when a job first needs them, and the host's data goes here
};

/// The least of each rate among some GPUs. A rate that is not known is infinite.
struct GpuRates {
  double flops64 = INFINITY, flops32 = INFINITY;
  double bandwidth = INFINITY, bus_bandwidth = INFINITY;  ///< in bytes a second
  double multiprocessors = INFINITY;
  double peer_bandwidth = INFINITY;  ///< to the other GPUs in use
  double split_speedup = INFINITY;   ///< of large FP32 products on tensor cores over `flops32`, and at least 1

  void include(const GpuRates& other) {
    *this = {std::min(flops64, other.flops64),
             std::min(flops32, other.flops32),
             std::min(bandwidth, other.bandwidth),
             std::min(bus_bandwidth, other.bus_bandwidth),
             std::min(multiprocessors, other.multiprocessors),
             std::min(peer_bandwidth, other.peer_bandwidth),
             std::min(split_speedup, other.split_speedup)};
  }
  void include(const GpuProperties& gpu) {
    include(GpuRates{gpu.flops64, gpu.flops32, gpu.bandwidth, gpu.bus_bandwidth,
                     static_cast<double>(gpu.multiprocessors), INFINITY, std::max(gpu.split_speedup, 1.0)});
  }
};

/// What a job has on every rank at least. Graphs plan with this alone, so all ranks plan alike.
struct Capacity {
  Index cpus = 0, gpus = 0;
  Index streams = 0;        ///< of each GPU
  Index gpu_memory = 0;     ///< the least budget of the GPUs that share the work
  Index gpu_workspace = 0;  ///< the part of it that the streams hold
  Index host_memory = 0;
  bool has_fast_fp64_mma = true;  ///< of all GPUs in use
  bool has_all_bodies = true;     ///< otherwise they run only the dense updates and copies
  GpuRates gpu_rates = {};

  Index gpu_tile_memory() const { return gpu_memory - gpu_workspace; }
  /// Whether a job with such operands can stay on a GPU, which needs room for twice as much again.
  bool can_hold(double operand_bytes) const { return 3 * operand_bytes <= static_cast<double>(gpu_tile_memory()); }
};

struct Topology {
  std::string processor;
  int packages = 0, numa_nodes = 0, all_cores = 0;
  std::vector<std::vector<int>> cores;  ///< those that this process may use, each with its allowed hardware threads
  bool has_gaps = false;                ///< between those threads, in hwloc's order
  Index memory = 0;                     ///< available now, within a container's limit
};

struct Machine {
  Topology topology;
  Capacity capacity;                ///< at the start, for a job that takes all GPUs
  std::vector<GpuProperties> gpus;  ///< those in use on this rank
  Backend backend = Backend::cuda;  ///< of those
  std::string scheduler, starpu_version;
  std::vector<std::string> warnings;
};

Topology read_topology();
/// The least limit on memory of a process's control groups and their ancestors. `membership` is its file `cgroup`.
std::optional<Index> cgroup_memory_limit(const std::string& membership, const std::string& mount);

}  // namespace starla::core
