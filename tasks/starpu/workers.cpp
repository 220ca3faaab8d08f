#include "tasks/starpu/workers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <starpu.h>

#include <algorithm>
#include <sstream>

#include "codelets/backend/gpu_driver.hpp"
#include "codelets/base/errors.hpp"

namespace starla::core {
namespace {

/// The GPUs that the user's own list names, if there is one.
std::optional<std::vector<Index>> listed_gpus(const char* variable, Index present) {
  auto list = Environment::text(variable);
  if (!list || present == 0) return std::nullopt;
  std::ranges::replace(*list, ',', ' ');
  std::istringstream words(*list);
  std::vector<Index> devices;
  double device = 0;
  while (words >> device) {
    if (device < 0 || device >= static_cast<double>(present) || std::ranges::count(devices, device) > 0) {
      throw std::invalid_argument(
          fmt::format("{}={} must name different GPUs from 0 to {}", variable, *list, present - 1));
    }
    devices.push_back(static_cast<Index>(device));
  }
  return devices;
}

/// Each task must then name the GPUs that have started, and StarPU needs a thread for each GPU and a patch of ours.
bool can_start_gpus_on_demand([[maybe_unused]] const Settings& settings) {
#ifdef STARLA_OWN_STARPU
  return settings.alone && settings.trace.empty() &&
         Environment::text("STARPU_SCHED").value_or("dm").starts_with("dm") &&
         !Environment::text("STARPU_CUDA_THREAD_PER_DEV") && !Environment::text("STARPU_CUDA_THREAD_PER_WORKER");
#else
  return false;
#endif
}

/// Tries the candidates in turn, and touches none beyond the last that it needs. StarPU would abort on one that
/// refuses.
GpuChoice first_usable(Index count, const std::vector<Index>& candidates, const std::vector<GpuProperties>& visible) {
  GpuChoice choice;
  for (const Index place : candidates) {
    if (std::ssize(choice.places) == count) break;
    if (const auto refusal = refusal_of(visible[place]))
      choice.refusals[place] = *refusal;
    else
      choice.places.push_back(place);
  }
  return choice;
}

}  // namespace

std::optional<std::string> refusal_of(const GpuProperties& gpu) {
  const Index streams = Environment::number("STARPU_NWORKER_PER_CUDA").value_or(default_streams);
  const auto refusal = gpu.device >= 0 ? gpu_driver::refusal(gpu, streams) : std::nullopt;
  return refusal ? std::optional(fmt::format("GPU {} {}", gpu.device, *refusal)) : std::nullopt;
}

std::string warning_of(const std::string& refusal) { return refusal + ", so it is not used"; }

std::optional<Index> chosen(std::optional<Index> setting, const char* variable, Index unit) {
  if (setting) return setting;
  const auto value = Environment::number(variable);
  return value ? std::optional(*value * unit) : std::nullopt;
}

GpuVariables variables_of(Backend backend) {
  if (backend == Backend::opencl) return {"STARPU_NOPENCL", "STARPU_WORKERS_OPENCLID", "STARPU_LIMIT_OPENCL_MEM"};
  return {"STARPU_NCUDA", "STARPU_WORKERS_CUDAID", "STARPU_LIMIT_CUDA_MEM"};
}

GpuShare::GpuShare(const std::vector<GpuProperties>& visible, Ranks& ranks) {
  const auto own = visible.empty() ? decltype(GpuProperties::uuid){} : visible.front().uuid;
  const std::vector all = ranks.gather(std::vector{own});
  rank = std::count(all.begin(), all.begin() + ranks.rank(), own);
  count = std::ranges::count(all, own);
}

GpuChoice choose_gpus(const Settings& settings, const std::vector<GpuProperties>& visible, GpuShare among,
                      Environment& environment, Machine& machine) {
  const GpuVariables variables = variables_of(machine.backend);
  const Index present = std::min<Index>(std::ssize(visible), STARPU_MAXCUDADEVS);
  const std::optional<std::vector<Index>> listed = listed_gpus(variables.list, present);
  const Index usable = listed ? std::ssize(*listed) : present;
  if (settings.gpus && *settings.gpus > usable) {
    throw ResourceError(fmt::format("{} GPUs were asked for, and {} can be used", *settings.gpus, usable));
  }
  const Index share = listed ? usable : std::max<Index>(present / among.count, 1);
  const std::optional<Index> wanted = chosen(settings.gpus, variables.count);
  if (wanted > usable) {
    machine.warnings.push_back(
        fmt::format("{}={} asks for more GPUs than the {} that can be used", variables.count, *wanted, usable));
  }
  const Index gpus = std::min(wanted.value_or(share), usable);
  std::vector<Index> in_turn(present);
  for (Index k = 0; k < present; ++k) in_turn[k] = (among.rank * gpus + k) % present;
  const bool is_named = wanted || listed;
  const bool is_on_demand = settings.home_gpu && !is_named && gpus > 1 && machine.backend == Backend::cuda &&
                            settings.backend != Backend::cuda && can_start_gpus_on_demand(settings);
  GpuChoice choice = is_on_demand ? GpuChoice{.places = in_turn, .refusals = {}, .starts_on_demand = true}
                                  : first_usable(gpus, listed.value_or(in_turn), visible);
  choice.is_named = is_named;

  const Index found = std::ssize(choice.places);
  const bool is_short = found < settings.gpus.value_or(settings.backend == Backend::cuda ? 1 : 0);
  if (!choice.refusals.empty() && (listed || is_short))
    throw ResourceError(choice.refusals.begin()->second + ", and it was asked for");
  for (const auto& [place, refusal] : choice.refusals) machine.warnings.push_back(warning_of(refusal));
  for (const Backend backend : {Backend::cuda, Backend::opencl})
    environment.set(variables_of(backend).count, std::to_string(backend == machine.backend ? found : 0));
  if (found > 0 && (among.count > 1 || !choice.refusals.empty()))
    environment.set_default(variables.list, fmt::format("{}", fmt::join(choice.places, " ")));
  return choice;
}

Index share_gpu_choice(const GpuChoice& own, const std::vector<GpuProperties>& visible, Ranks& ranks,
                       std::vector<std::string>& warnings) {
  // OpenCL's devices all have the same UUID, so their places tell them apart.
  struct Use {
    decltype(GpuProperties::uuid) uuid = {};
    Index place = -1;
    std::array<char, 128> refusal = {};
  };
  std::vector<Use> uses(STARPU_MAXCUDADEVS);
  for (const Index place : own.places) uses[place] = {visible[place].uuid, visible[place].device < 0 ? place : 0};
  for (const auto& [place, refusal] : own.refusals) refusal.copy(uses[place].refusal.data(), sizeof(Use::refusal) - 1);
  const std::vector<Use> all = ranks.gather(uses);
  for (const Use& use : all) {
    const std::string warning = warning_of(use.refusal.data());
    if (use.refusal[0] != 0 && std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
  }
  Index sharers = 1;
  for (const Index place : own.places) {
    const auto is_same = [&](const Use& use) { return use.uuid == uses[place].uuid && use.place == uses[place].place; };
    sharers = std::max<Index>(sharers, std::ranges::count_if(all, is_same));
  }
  return sharers;
}

bool honours_worker_lists(const std::string& scheduler) {
  return scheduler.starts_with("dm") || scheduler == "eager" || scheduler == "prio" || scheduler == "lws" ||
         scheduler == "ws";
}

Index choose_cpus(const Settings& settings, const CoreShare& share, const GpuChoice& choice, Backend backend,
                  Environment& environment) {
  const Index cores = share.cores();
  // Most programs start only one of the GPUs that start on demand, and all of those may refuse.
  const Index gpus = choice.starts_on_demand ? 1 : std::ssize(choice.places);
  const Index least = gpus > 0 && backend == Backend::cuda && !choice.starts_on_demand ? 0 : 1;
  const Index spare = std::max(gpus > 0 ? cores - gpus - 1 : cores, least);
  // Idle workers spin. With no core left for the caller's other threads, a wake-up waits out a time slice.
  const Index usual = gpus > 0 && spare >= 8 ? spare - 2 : spare;
  const Index cpus =
      chosen(chosen(settings.cpus, "STARPU_NCPU"), "STARPU_NCPUS").value_or(std::min<Index>(usual, STARPU_MAXCPUS));
  if (cpus > STARPU_MAXCPUS) {
    throw ResourceError(fmt::format("{} CPU workers were asked for, and this StarPU allows {}", cpus, STARPU_MAXCPUS));
  }
  environment.set("STARPU_NCPU", std::to_string(cpus));
  // Bound workers of different processes would land on the same cores.
  if (!share.allows_binding() || choice.starts_on_demand || cpus < spare || cpus + gpus > cores)
    environment.set_default("STARPU_WORKERS_NOBIND", "1");
  return cpus;
}

}  // namespace starla::core
