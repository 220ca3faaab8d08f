#pragma once

#include <hwloc.h>

#include <cstdlib>
#include <memory>

namespace starla::core {

using HwlocTree = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

/// The machine as StarPU sees it.
inline HwlocTree load_hwloc_tree(bool with_pci_devices) {
  hwloc_topology_t tree = nullptr;
  hwloc_topology_init(&tree);
  if (const char* xml = std::getenv("STARPU_HWLOC_INPUT"); xml != nullptr && *xml != 0)
    hwloc_topology_set_xml(tree, xml);
  if (with_pci_devices) hwloc_topology_set_type_filter(tree, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  hwloc_topology_set_flags(tree, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM);
  hwloc_topology_load(tree);
  return {tree, hwloc_topology_destroy};
}

}  // namespace starla::core
