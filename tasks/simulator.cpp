#include "tasks/simulator.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "codelets/base/errors.hpp"

namespace starla::core {
namespace {

/// Under SimGrid, StarPU's own eviction can spin for ever. The graphs plan for the real size.
constexpr Index endless_memory = Index{1} << 46;

/// It lies beside the command. A program that only links the library finds it in the folder bin beside the library's.
std::string replay_program() {
  if (const auto given = Environment::text("STARLA_REPLAY")) return *given;
  const auto beside_command = std::filesystem::read_symlink("/proc/self/exe").replace_filename("starla-replay");
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(replay_program), &library);
  const auto beside_library = std::filesystem::path(library.dli_fname).parent_path() / "../bin/starla-replay";
  return access(beside_command.c_str(), X_OK) != 0 && access(beside_library.c_str(), X_OK) == 0 ? beside_library
                                                                                                : beside_command;
}

/// In SimGrid's XML.
std::string platform_of(const SimulatedMachine& machine) {
  std::string hosts;
  std::string links;
  std::string routes;
  const auto route = [&](const std::string& from, const std::string& to, const std::vector<std::string>& hops) {
    routes += fmt::format(R"(<route src="{}" dst="{}" symmetrical="NO">)", from, to);
    for (const std::string& hop : hops) routes += fmt::format(R"(<link_ctn id="{}"/>)", hop);
    routes += "</route>\n";
  };
  for (Index g = 0; g < machine.gpus; ++g) {
    const auto own = [g](const char* prefix) { return fmt::format("{}{}", prefix, g); };
    hosts += fmt::format(
        R"(<host id="CUDA{}" speed="2Gf"><prop id="model" value="GPU"/><prop id="memsize" value="{}"/><prop id="memcpy_peer" value="1"/></host>)",
        g, endless_memory);
    // A transfer between two GPUs crosses two links.
    for (const char* link : {"up", "down", "out", "in"}) {
      const bool is_bus = link[0] == 'u' || link[0] == 'd';
      links += fmt::format(R"(<link id="{}" bandwidth="{}GBps" latency="{}us"/>)", own(link),
                           is_bus ? machine.host_gb_per_s : machine.peer_gb_per_s,
                           machine.link_latency_us / (is_bus ? 1 : 2));
    }
    // A tile for another rank goes down to the host, into that rank's memory and up again, one step after the other.
    for (const char* link : {"send", "receive"}) {
      links += fmt::format(R"(<link id="{}" bandwidth="{}GBps" latency="{}us"/>)", own(link),
                           1 / (2 / machine.host_gb_per_s + 1 / machine.rank_gb_per_s), 1.5 * machine.link_latency_us);
    }
    route("RAM", own("CUDA"), {own("up")});
    route(own("CUDA"), "RAM", {own("down")});
    for (Index other = 0; other < machine.gpus; ++other) {
      const bool is_near = other * machine.ranks / machine.gpus == g * machine.ranks / machine.gpus;
      if (other != g)
        route(own("CUDA"), fmt::format("CUDA{}", other),
              {own(is_near ? "out" : "send"), fmt::format("{}{}", is_near ? "in" : "receive", other)});
    }
  }
  std::string plain_links;  // with none of TCP's effects
  for (const auto& [name, value] : {std::pair("TCP-gamma", -1),
                                    {"latency-factor", 1},
                                    {"bandwidth-factor", 1},
                                    {"weight-S", 0},
                                    {"crosstraffic", 0}})
    plain_links += fmt::format(R"(<prop id="network/{}" value="{}"/>)", name, value);
  return fmt::format(R"(<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4"><config id="General">{}</config><AS id="node" routing="Full">
<host id="MAIN" speed="1f"/><host id="RAM" speed="1f"/><host id="CPU0" speed="2Gf"/>{}{}{}</AS></platform>
)",
                     plain_links, hosts, links, routes);
}

/// What the scheduler expects of a transfer between any two of 16 memory nodes, of which the host is the first.
std::string expected(const SimulatedMachine& machine, double with_host, double with_peer) {
  constexpr Index nodes = 16;
  std::string text;
  for (Index k = 0; k < nodes * nodes; ++k) {
    const auto [low, high] = std::minmax({k / nodes, k % nodes});
    text += high > machine.gpus ? "nan" : fmt::format("{}", low == high ? 0 : (low == 0 ? with_host : with_peer));
    text += k % nodes == nodes - 1 ? '\n' : '\t';
  }
  return text;
}

void describe_to_starpu(const SimulatedMachine& machine, const std::string& folder) {
  std::string affinities = "# GPU\tNUMA0\t\n";
  for (Index g = 0; g < machine.gpus; ++g) affinities += fmt::format("{}\t0\t\n", g);
  const std::pair<const char*, std::string> files[] = {
      {"config", fmt::format("1\n1\n{}\n0\n", machine.gpus)},
      {"affinity", affinities},
      {"bandwidth", expected(machine, 1e3 * machine.host_gb_per_s, 1e3 * machine.peer_gb_per_s)},
      {"latency", expected(machine, machine.link_latency_us, machine.link_latency_us)},
      {"platform.v4.xml", platform_of(machine)}};
  std::filesystem::create_directories(folder + "/bus");
  for (const auto& [extension, text] : files) {
    if (!(std::ofstream(fmt::format("{}/bus/node.{}", folder, extension)) << text << std::flush))
      throw ResourceError(fmt::format("cannot write to {}: {}", folder, std::strerror(errno)));
  }
}

/// Whether it succeeds. What it prints goes to `log`.
bool run_program(std::array<std::string, 3> words, const std::string& log) {
  posix_spawn_file_actions_t files{};
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  char* const arguments[] = {words[0].data(), words[1].data(), words[2].data(), nullptr};
  pid_t child = 0;
  int status = posix_spawn(&child, arguments[0], &files, nullptr, arguments, environ);
  posix_spawn_file_actions_destroy(&files);
  return status == 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

std::string simulated_scheduler() { return Environment::text("STARPU_SCHED").value_or("dmdas"); }

void require_simulator() {
  if (access(replay_program().c_str(), X_OK) == 0) return;
  throw ResourceError(
      fmt::format("there is no {}; './run simulate' builds it, an installation after that has it, and STARLA_REPLAY "
                  "names one elsewhere",
                  replay_program()));
}

double replay(const SimulatedMachine& machine, const std::string& folder, const std::string& trace,
              std::optional<Index> tile_size) {
  describe_to_starpu(machine, folder);
  Environment environment;
  const std::pair<const char*, std::string> variables[] = {
      {"STARPU_PERF_MODEL_DIR", folder},
      {"STARPU_HOSTNAME", "node"},
      {"STARPU_SCHED", simulated_scheduler()},
      {"STARPU_NCPU", "0"},
      {"STARPU_NCUDA", std::to_string(machine.gpus)},
      {"STARPU_NWORKER_PER_CUDA", "1"},
      {"STARPU_CUDA_PIPELINE", "1"},
      {"STARPU_LIMIT_CUDA_MEM", std::to_string(endless_memory >> 20)},
      {"STARPU_MINIMUM_CLEAN_BUFFERS", "0"},
      {"STARPU_TARGET_CLEAN_BUFFERS", "0"},
      {"STARPU_SILENT", "1"},
      // The kernels' times include these.
      {"STARPU_SIMGRID_CUDA_MALLOC_COST", "0"},
      {"STARPU_SIMGRID_CUDA_QUEUE_COST", "0"},
      {"MALLOC_PERTURB_", "0"}};
  for (const auto& [name, value] : variables) environment.set(name, value);
  std::optional<Recording> recording;
  if (!trace.empty()) recording.emplace(trace, 0, environment);

  double seconds = 0;
  const bool has_run =
      run_program({replay_program(), folder + "/graph.txt", folder + "/seconds"}, folder + "/messages");
  if (!has_run || !(std::ifstream(folder + "/seconds") >> seconds)) {
    std::string cause;
    std::ifstream messages(folder + "/messages");
    for (std::string line; std::getline(messages, line);) cause += line.find("/INFO]") < line.size() ? "" : " " + line;
    throw ResourceError(fmt::format("the simulation failed:{:.1500}", cause));
  }
  if (!recording) return seconds;
  RunDescription run = describe_run({.scheduler = simulated_scheduler()}, 1, tile_size);
  run[1].second = fmt::format("simulated: {} GPUs of {}", machine.gpus, machine.name);
  if (const auto failure = recording->convert(1, run)) throw ResourceError(*failure);
  std::filesystem::copy_file(folder + "/graph.txt", trace + "/graph.txt",
                             std::filesystem::copy_options::overwrite_existing);
  return seconds;
}

}  // namespace starla::core
