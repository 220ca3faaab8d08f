#pragma once

#include <fmt/format.h>

#include "graphs/partition/partition.hpp"
#include "tasks/room.hpp"

namespace starla::core {

/// The workers that can partition a graph. It is held whole, so a graph that the GPU cannot take goes to the CPUs.
inline Workers workers_for_partition(const HostGraph& graph, std::vector<std::string>& warnings) {
  const Capacity& capacity = job().capacity();
  const double bytes = Partitioner::bytes_for(graph);
  if (has_full_gpus()) {
    if (bytes <= static_cast<double>(capacity.gpu_tile_memory())) return Workers::gpus;
    const std::string shortage =
        fmt::format("this graph needs a GPU memory budget of {}", format_bytes(1.07 * bytes + 0x1p23));
    if (capacity.cpus == 0) throw ResourceError(shortage);
    warnings.push_back(shortage + ", so it ran on the CPUs");
  }
  job().guard([&] { job().host_memory().require(bytes, "partitioning"); });
  job().wait();
  return capacity.cpus > 0 ? Workers::cpus : Workers::any;
}

}  // namespace starla::core
