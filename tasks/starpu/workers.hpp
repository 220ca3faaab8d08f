// Chooses the workers, and tells StarPU through its variables.
#pragma once

#include "tasks/starpu/core_share.hpp"
#include "tasks/starpu/ranks.hpp"
#include "tasks/system/environment.hpp"
#include "tasks/system/machine.hpp"

namespace starla::core {

/// The setting, or else so many units as its variable says.
std::optional<Index> chosen(std::optional<Index> setting, const char* variable, Index unit = 1);

struct GpuVariables {
  const char *count, *list, *memory;
};
GpuVariables variables_of(Backend backend);

/// A rank's place among those that see the same GPUs. A launcher may show each rank others, under the same numbers.
struct GpuShare {
  GpuShare(const std::vector<GpuProperties>& visible, Ranks& ranks);

  Index rank, count;
};

/// Ranks that see the same GPUs take their own where there are enough, and share them otherwise.
Index choose_gpus(const Settings& settings, Index visible, GpuShare among, Environment& environment, Machine& machine);
/// Beside GPUs, each of them and the submitting thread keep a core.
Index choose_cpus(const Settings& settings, const CoreShare& share, const Machine& machine, Environment& environment);

}  // namespace starla::core
