// Chooses the workers, and tells StarPU through its variables.
#pragma once

#include <map>

#include "tasks/starpu/core_share.hpp"
#include "tasks/starpu/ranks.hpp"
#include "tasks/system/environment.hpp"
#include "tasks/system/machine.hpp"

namespace starla::core {

/// The workers that may run a task, as the bits that StarPU takes.
struct WorkerSet {
  void add(int worker) { bits.at(worker / 32) |= 1U << worker % 32; }

  std::array<std::uint32_t, 16> bits = {};
};

/// The setting, or else so many units as its variable says.
std::optional<Index> chosen(std::optional<Index> setting, const char* variable, Index unit = 1);

/// Of each CUDA GPU.
constexpr Index default_streams = 4;

struct GpuVariables {
  const char *count, *list, *memory;
};
GpuVariables variables_of(Backend backend);

/// A rank's place among those that see the same GPUs. A launcher may show each rank others, under the same numbers.
struct GpuShare {
  GpuShare(const std::vector<GpuProperties>& visible, Ranks& ranks);

  Index rank, count;
};

/// GPUs are named by their places among the visible ones.
struct GpuChoice {
  std::vector<Index> places;
  std::map<Index, std::string> refusals;  ///< why those that were passed over cannot be used
  bool is_named = false;                  ///< the user has asked for so many GPUs, or for these
  bool starts_on_demand = false;          ///< so none of them has been tried yet
};

/// Ranks that see the same GPUs take their own where there are enough, and share them otherwise. A GPU that is full or
/// exclusive is passed over with a warning, unless the settings need it.
GpuChoice choose_gpus(const Settings& settings, const std::vector<GpuProperties>& visible, GpuShare among,
                      Environment& environment, Machine& machine);
/// All ranks call this. It returns the most ranks that use one of this rank's GPUs, and warns of the others' refusals.
Index share_gpu_choice(const GpuChoice& own, const std::vector<GpuProperties>& visible, Ranks& ranks,
                       std::vector<std::string>& warnings);
/// Beside GPUs, each of them and the submitting thread keep a core.
Index choose_cpus(const Settings& settings, const CoreShare& share, const GpuChoice& choice, Backend backend,
                  Environment& environment);

/// Why a GPU cannot be used, or nothing if it can. This makes a context on it.
std::optional<std::string> refusal_of(const GpuProperties& gpu);
std::string warning_of(const std::string& refusal);

/// The other schedulers hang or abort on a task that only some of the GPUs may run.
bool honours_worker_lists(const std::string& scheduler);

}  // namespace starla::core
