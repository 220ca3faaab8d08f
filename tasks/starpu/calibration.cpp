#include "tasks/starpu/calibration.hpp"

#include <fmt/format.h>
#include <starpu.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "codelets/base/errors.hpp"

namespace starla::core {
namespace {

/// The memory nodes as StarPU counts them: NUMA nodes first, then CUDA's GPUs, then OpenCL's.
struct Bus {
  Bus(const Topology& topology, const std::vector<GpuProperties>& visible, std::vector<GpuWiring> found,
      Index opencl_devices)
      : wiring(std::move(found)),
        cores(topology.all_cores),
        numa_nodes(std::clamp(topology.numa_nodes, 1, STARPU_MAXNUMANODES)),
        opencl(static_cast<int>(opencl_devices)) {
#ifdef STARPU_USE_CUDA
    if (cudaGetDeviceCount(&gpus) != cudaSuccess) gpus = 0;
    cudaGetLastError();
    gpus = std::min(gpus, STARPU_MAXCUDADEVS);
#endif
    if (!visible.empty() && visible.front().device < 0) wiring.clear();
    if (!visible.empty()) megabytes_a_second = static_cast<int>(visible.front().bus_bandwidth / 1e6);
  }

  /// The files follow from their name, so processes and machines can share a folder.
  std::string name() const {
    return fmt::format("starla-{}-{}-{}-{}-{:x}", cores, numa_nodes, gpus, opencl,
                       std::hash<std::string>{}(affinities() + bandwidths()));
  }

  /// Each GPU lists the NUMA nodes from its own on, and StarPU binds its worker to a core of the first.
  std::string affinities() const {
    std::string text = "# GPU\t";
    for (int node = 0; node < numa_nodes; ++node) text += fmt::format("NUMA{}\t", node);
    for (int k = 0; k < gpus + opencl; ++k) {
      text += fmt::format("\n{}\t", k < gpus ? k : k - gpus);
      const int own = k < std::ssize(wiring) && wiring[k].numa_place < numa_nodes ? wiring[k].numa_place : 0;
      for (int node = 0; node < numa_nodes; ++node) text += fmt::format("{}\t", (own + node) % numa_nodes);
    }
    return text + "\n";
  }

  /// StarPU calibrates unless every kind of node is counted.
  std::string counts() const {
    std::string text = fmt::format("{}\n{}\n{}\n", cores, numa_nodes, gpus);
    for (int kind = STARPU_CUDA_RAM + 1; kind < STARPU_NRAM; ++kind)
      text += fmt::format("{}\n", kind == STARPU_OPENCL_RAM ? opencl : 0);
    return text;
  }

  /// Of figure(from, to), for any two nodes.
  template <class F> std::string table(const F& figure) const {
    std::string text;
    for (int from = 0; from < STARPU_MAXNODES; ++from) {
      for (int to = 0; to < STARPU_MAXNODES; ++to)
        text += std::max(from, to) >= numa_nodes + gpus + opencl
                    ? "nan\t"
                    : fmt::format("{}\t", from == to ? 0 : figure(from, to));
      text.back() = '\n';
    }
    return text;
  }

  std::string bandwidths() const {
    return table([&](int from, int to) {
      const bool are_peers = std::min(from, to) >= numa_nodes && std::max(from, to) < numa_nodes + std::ssize(wiring);
      return are_peers ? static_cast<int>(wiring[from - numa_nodes].peer_bandwidths[to - numa_nodes] / 1e6)
                       : megabytes_a_second;
    });
  }

  std::vector<std::pair<const char*, std::string>> files() const {
    constexpr int latency_in_microseconds = 10;
    return {{"affinity", affinities()},  {"latency", table([](int, int) { return latency_in_microseconds; })},
            {"bandwidth", bandwidths()}, {"platform.xml", "\n"},  // only a simulation reads these two
            {"platform.v4.xml", "\n"},   {"config", counts()}};
  }

  std::vector<GpuWiring> wiring;  ///< of CUDA's GPUs
  int cores, numa_nodes, opencl, gpus = 0, megabytes_a_second = 10'000;
};

/// Others may be reading the file, so it is replaced in one step.
bool ensure_file(const std::string& path, const std::string& text) {
  std::ostringstream old;
  old << std::ifstream(path).rdbuf();
  if (old.view() == text) return true;
  std::string part = path + ".XXXXXX";
  const int file = mkstemp(part.data());
  if (file < 0) return false;
  const bool is_written = write(file, text.data(), text.size()) == std::ssize(text);
  if (close(file) == 0 && is_written && std::rename(part.c_str(), path.c_str()) == 0) return true;
  unlink(part.c_str());
  return false;
}

bool install(const Bus& bus, const std::string& folder) {
  constexpr std::size_t longest = 160;  // StarPU cuts paths short at 256 characters
  if (folder.size() > longest) return false;
  // StarPU aborts if it cannot make these.
  for (const char* part : {"/bus", "/codelets/45", "/debug"}) {
    if (!make_writable_folder(folder + part)) return false;
  }
  return std::ranges::all_of(bus.files(), [&](const auto& file) {
    return ensure_file(fmt::format("{}/bus/{}.{}", folder, bus.name(), file.first), file.second);
  });
}

std::string install_somewhere(const Bus& bus) {
  const std::string own = fmt::format("/starla-{}", getuid());
  const std::pair<std::optional<std::string>, std::string> candidates[] = {
      {Environment::text("STARPU_PERF_MODEL_DIR"), ""},
      {Environment::text("STARPU_HOME"), "/.starpu/sampling"},
      {Environment::text("XDG_CACHE_HOME"), "/starla"},
      {Environment::text("HOME"), "/.cache/starla"},
      {Environment::text("TMPDIR"), own},
      {"/tmp", own},
      {"/dev/shm", own}};
  for (const auto& [base, suffix] : candidates) {
    if (base && !base->empty() && install(bus, *base + suffix)) return *base + suffix;
  }
  throw ResourceError("no folder for StarPU's model of the bus can be written; name one in STARPU_PERF_MODEL_DIR");
}

}  // namespace

void prepare_calibration(const Topology& topology, const std::vector<GpuProperties>& gpus,
                         const std::vector<GpuWiring>& wiring, Index opencl_devices, Environment& environment) {
  const Bus bus(topology, gpus, wiring, opencl_devices);
  environment.set("STARPU_PERF_MODEL_DIR", install_somewhere(bus));
  environment.set("STARPU_HOSTNAME", bus.name());
  environment.set("STARPU_MPI_HOSTNAMES", "");
  environment.set("STARPU_BUS_CALIBRATE", "0");
}

}  // namespace starla::core
