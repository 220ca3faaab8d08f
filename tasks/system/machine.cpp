#include "tasks/system/machine.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>

#include "tasks/system/hwloc_tree.hpp"

namespace starla::core {
namespace {

Index available_memory() {
  Index bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE);
  std::ifstream meminfo("/proc/meminfo");
  for (std::string word; meminfo >> word;) {
    if (Index kib = 0; word == "MemAvailable:" && meminfo >> kib) bytes = kib * 1024;
  }
  return std::min(bytes, cgroup_memory_limit("/proc/self/cgroup", "/sys/fs/cgroup").value_or(bytes));
}

}  // namespace

// Slurm sets the limit on the job's group, which lies above that of a task.
std::optional<Index> cgroup_memory_limit(const std::string& membership, const std::string& mount) {
  std::optional<Index> least;
  std::ifstream lines(membership);
  for (std::string id, controllers, group;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, group);) {
    const bool is_unified = controllers.empty();
    if (!is_unified && controllers.find("memory") == std::string::npos) continue;
    for (group += '/'; !group.empty();) {
      group.resize(std::min(group.rfind('/'), group.size() - 1));
      const std::string file = is_unified ? fmt::format("{}{}/memory.max", mount, group)
                                          : fmt::format("{}/memory{}/memory.limit_in_bytes", mount, group);
      if (Index limit = 0; std::ifstream(file) >> limit) least = std::min(least.value_or(limit), limit);
    }
  }
  return least;
}

Topology read_topology() {
  const HwlocTree loaded = load_hwloc_tree(false);
  hwloc_topology_t tree = loaded.get();
  Topology topology;
  topology.packages = hwloc_get_nbobjs_by_type(tree, HWLOC_OBJ_PACKAGE);
  topology.numa_nodes = hwloc_get_nbobjs_by_type(tree, HWLOC_OBJ_NUMANODE);
  topology.memory = available_memory();
  if (hwloc_obj_t package = hwloc_get_obj_by_type(tree, HWLOC_OBJ_PACKAGE, 0)) {
    if (const char* model = hwloc_obj_get_info_by_name(package, "CPUModel")) topology.processor = model;
  }

  hwloc_bitmap_t allowed = hwloc_bitmap_alloc_full();
  hwloc_get_cpubind(tree, allowed, HWLOC_CPUBIND_THREAD);
  const int depth = hwloc_get_type_or_below_depth(tree, HWLOC_OBJ_CORE);
  topology.all_cores = static_cast<int>(hwloc_get_nbobjs_by_depth(tree, depth));
  std::optional<unsigned> next;
  for (hwloc_obj_t core = nullptr; (core = hwloc_get_next_obj_by_depth(tree, depth, core)) != nullptr;) {
    std::vector<int> threads;
    for (hwloc_obj_t thread = nullptr;
         (thread = hwloc_get_next_obj_inside_cpuset_by_type(tree, core->cpuset, HWLOC_OBJ_PU, thread)) != nullptr;) {
      if (hwloc_bitmap_isset(allowed, thread->os_index) == 0) continue;
      threads.push_back(static_cast<int>(thread->os_index));
      if (next && thread->logical_index != next) topology.has_gaps = true;
      next = thread->logical_index + 1;
    }
    if (!threads.empty()) topology.cores.push_back(std::move(threads));
  }
  hwloc_bitmap_free(allowed);
  return topology;
}

}  // namespace starla::core
