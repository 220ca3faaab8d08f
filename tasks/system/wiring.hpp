// How a node's GPUs are connected to its memory, its cores and each other.
#pragma once

#include "tasks/system/machine.hpp"

namespace starla::core {

/// A set of NUMA nodes, with a bit for each of the system's numbers.
using NumaNodes = std::uint64_t;

struct GpuWiring {
  /// The GPU's own NUMA node, by the system's number. There is none on a machine with only one.
  std::optional<int> numa_node;
  int numa_place = 0;                   ///< of that node in hwloc's order, by which StarPU names it
  std::vector<int> threads;             ///< the hardware threads of that node
  std::vector<double> peer_bandwidths;  ///< to each visible GPU, in bytes a second
};

/// One entry for each visible GPU. This makes no context on any.
std::vector<GpuWiring> read_wiring(const Topology& topology, const std::vector<GpuProperties>& visible);

/// Confines the calling thread to those of these hardware threads that it may use, if there are any.
void keep_thread_to(const std::vector<int>& threads);
/// Deals out pages that do not exist yet over these nodes, unless the user has given the process a policy.
void place_pages(void* memory, Index bytes, NumaNodes nodes);

}  // namespace starla::core
