// Runs the graph of a GraphLog on a machine that a file describes.
#pragma once

#include <map>
#include <string>

#include "tasks/graph_log.hpp"
#include "tasks/starpu/trace.hpp"
#include "tasks/system/machine.hpp"

namespace starla::core {

/// A node of GPUs on a switch, each with a bus of its own to the host.
struct SimulatedMachine {
  struct Kernel {
    double fixed_us = 0, us_per_launch = 0, us_per_gflop = 0, us_per_gb = 0;
    double gpu_share = 1;      ///< of its time, in which it leaves no room for other streams
    double split_speedup = 1;  ///< of its flops in FP32, unless the arithmetic is strict
  };

  /// From a JSON file, or without a path the built-in one. It throws with the cause and the place.
  static SimulatedMachine read(const std::string& path);
  /// `bits` are those of the real numbers that the kernel works on.
  KernelTime time(std::string_view kernel, const Load& load, int bits) const;
  /// It has the rates that the kernels' times imply, for the tuning table.
  Capacity capacity_of_a_rank() const;

  std::string name;
  Index gpus = 0, gpu_memory = 0;
  double host_gb_per_s = 0, peer_gb_per_s = 0, link_latency_us = 0;
  double task_latency_us = 0;             ///< from the end of a task until those that wait for it can start
  double rank_gb_per_s = 0;               ///< of a message between the host memories of two ranks
  double fp32_speed = 0, fp16_speed = 0;  ///< of the kernels' arithmetic, over that in FP64
  Index ranks = 1;                        ///< which share out the GPUs
  std::map<std::string, Kernel, std::less<>> kernels;  ///< "other" stands for those that it does not name
};

/// Gives the seconds of the timed graphs. `folder` has the log as graph.txt, and takes SimGrid's files. With a
/// `trace` folder, that gets the trace and a copy of the log. No runtime may be running.
double replay(const SimulatedMachine& machine, const std::string& folder, const std::string& trace,
              std::optional<Index> tile_size);
/// StarPU's, as STARPU_SCHED chooses it.
std::string simulated_scheduler();
/// Throws unless the program that replay() needs has been built.
void require_simulator();

}  // namespace starla::core
