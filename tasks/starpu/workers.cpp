#include "tasks/starpu/workers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <starpu.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "codelets/base/errors.hpp"

namespace starla::core {
namespace {

/// How many GPUs the user's own list names, if there is one.
std::optional<Index> count_listed_gpus(const char* variable, Index present) {
  auto list = Environment::text(variable);
  if (!list || present == 0) return std::nullopt;
  std::ranges::replace(*list, ',', ' ');
  std::istringstream words(*list);
  std::set<double> devices;
  for (double device = 0; words >> device;) {
    if (device >= static_cast<double>(present) || !devices.insert(device).second) {
      throw std::invalid_argument(
          fmt::format("{}={} must name different GPUs from 0 to {}", variable, *list, present - 1));
    }
  }
  return std::ssize(devices);
}

}  // namespace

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

Index choose_gpus(const Settings& settings, Index visible, GpuShare among, Environment& environment, Machine& machine) {
  const GpuVariables variables = variables_of(machine.backend);
  const Index present = std::min<Index>(visible, STARPU_MAXCUDADEVS);
  const std::optional<Index> listed = count_listed_gpus(variables.list, present);
  const Index usable = listed.value_or(present);
  if (settings.gpus && *settings.gpus > usable) {
    throw ResourceError(fmt::format("{} GPUs were asked for, and {} can be used", *settings.gpus, usable));
  }
  const Index share = listed.value_or(std::max<Index>(present / among.count, 1));
  const std::optional<Index> wanted = chosen(settings.gpus, variables.count);
  if (wanted > usable) {
    machine.warnings.push_back(
        fmt::format("{}={} asks for more GPUs than the {} that can be used", variables.count, *wanted, usable));
  }
  const Index gpus = std::min(wanted.value_or(share), usable);
  for (const Backend backend : {Backend::cuda, Backend::opencl})
    environment.set(variables_of(backend).count, std::to_string(backend == machine.backend ? gpus : 0));
  if (gpus > 0 && among.count > 1) {
    std::vector<Index> devices(gpus);
    for (Index k = 0; k < gpus; ++k) devices[k] = (among.rank * gpus + k) % present;
    environment.set_default(variables.list, fmt::format("{}", fmt::join(devices, " ")));
  }
  return gpus;
}

Index choose_cpus(const Settings& settings, const CoreShare& share, const Machine& machine, Environment& environment) {
  const Index cores = share.cores();
  const Index gpus = machine.capacity.gpus;
  const Index least = gpus > 0 && machine.backend == Backend::cuda ? 0 : 1;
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
  if (!share.allows_binding() || cpus < spare || cpus + gpus > cores)
    environment.set_default("STARPU_WORKERS_NOBIND", "1");
  return cpus;
}

}  // namespace starla::core
