#include "tasks/system/wiring.hpp"

#include <hwloc.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "codelets/backend/gpu_driver.hpp"
#include "tasks/system/hwloc_tree.hpp"

namespace starla::core {
namespace {

constexpr int most_numa_nodes = std::numeric_limits<NumaNodes>::digits;

/// NVLink has had about eight times the bandwidth of the PCIe of its generation.
constexpr double nvlink_over_pcie = 7.4;

void locate(const HwlocTree& tree, int device, GpuWiring& wiring) {
  const auto [domain, bus, slot] = gpu_driver::pci_address(device);
  hwloc_obj_t card = hwloc_get_pcidev_by_busid(tree.get(), domain, bus, slot, 0);
  if (card == nullptr) return;
  hwloc_const_nodeset_t near = hwloc_get_non_io_ancestor_obj(tree.get(), card)->nodeset;
  // A card that hangs on the whole machine is no nearer to one node than to another.
  if (hwloc_bitmap_iszero(near) != 0 || hwloc_bitmap_isequal(near, hwloc_get_root_obj(tree.get())->nodeset) != 0)
    return;
  hwloc_obj_t node = hwloc_get_numanode_obj_by_os_index(tree.get(), hwloc_bitmap_first(near));
  if (node == nullptr || node->os_index >= most_numa_nodes) return;
  wiring.numa_node = node->os_index;
  wiring.numa_place = static_cast<int>(node->logical_index);
  for (int thread = -1; (thread = hwloc_bitmap_next(node->cpuset, thread)) >= 0;) wiring.threads.push_back(thread);
}

}  // namespace

std::vector<GpuWiring> read_wiring(const Topology& topology, const std::vector<GpuProperties>& visible) {
  std::vector<GpuWiring> all(visible.size());
  for (std::size_t k = 0; k < visible.size(); ++k) {
    for (const GpuProperties& peer : visible) {
      const bool is_linked = peer.device != visible[k].device && gpu_driver::has_nvlink(visible[k].device, peer.device);
      all[k].peer_bandwidths.push_back(visible[k].bus_bandwidth * (is_linked ? nvlink_over_pcie : 1));
    }
  }
  // Listing the PCI devices takes longer than a small job.
  if (topology.numa_nodes < 2 || visible.empty() || visible.front().device < 0) return all;
  const HwlocTree tree = load_hwloc_tree(true);
  for (std::size_t k = 0; k < visible.size(); ++k) locate(tree, visible[k].device, all[k]);
  return all;
}

void keep_thread_to(const std::vector<int>& threads) {
  cpu_set_t allowed{};
  cpu_set_t near{};
  if (threads.empty() || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  for (const int thread : threads) {
    if (CPU_ISSET(thread, &allowed)) CPU_SET(thread, &near);
  }
  if (CPU_COUNT(&near) > 0) sched_setaffinity(0, sizeof near, &near);
}

// Under this policy, a node that is full passes its pages on to another.
void place_pages(void* memory, Index bytes, NumaNodes nodes) {
  int policy = MPOL_DEFAULT;
  if (nodes == 0 || syscall(SYS_get_mempolicy, &policy, nullptr, 0, nullptr, 0) != 0 || policy != MPOL_DEFAULT) return;
  syscall(SYS_mbind, memory, bytes, MPOL_INTERLEAVE, &nodes, most_numa_nodes + 1, 0);
}

}  // namespace starla::core
