#include "tasks/starpu/trace.hpp"

#include <fmt/format.h>
#include <starpu.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <list>
#include <set>
#include <sstream>
#include <utility>
#include <vector>

#include "codelets/base/errors.hpp"

namespace starla::core {

namespace {

/// FxT goes on after a failed write, and StarPU may abort on what is left.
[[maybe_unused]] bool is_complete_record(const std::string& path) {
  // Backwards, in pieces that overlap. The shutdown's events follow the mark, one for each buffer that it frees.
  constexpr std::streamoff step = 1 << 20;
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  for (std::streamoff end = file.tellg(); end > 0; end -= step) {
    std::string piece(step + std::strlen(trace_ends), '\0');
    file.clear();
    file.seekg(std::max<std::streamoff>(end - step, 0)).read(piece.data(), std::ssize(piece));
    if (piece.find(trace_ends) != std::string::npos) return true;
  }
  return false;
}

/// StarPU ignores failed writes too. Whatever has stopped them also stops this one.
[[maybe_unused]] bool append_line(const std::string& path, std::string_view line) {
  return static_cast<bool>(std::ofstream(path, std::ios::app) << line << '\n' << std::flush);
}

/// A lane that shows the timed graphs in ViTE, from the events that bracket them.
[[maybe_unused]] std::string lanes_of_graphs(const std::string& paje) {
  std::string text =
      "1\tGT\tP\t\"Timed graphs\"\n3\tGS\tGT\t\"Timed graph\"\n6\ttimed\tGS\t\"timed graph\"\t\"0.1 0.1 0.1\"\n"
      "6\tuntimed\tGS\tuntimed\t\"0.9 0.9 0.9\"\n";
  std::set<std::string> programs;
  std::ifstream file(paje);
  for (std::string line; std::getline(file, line);) {
    const bool begins = line.find(graph_begins) != std::string::npos;
    if (!begins && line.find(graph_ends) == std::string::npos) continue;
    std::string event;
    std::string time;
    std::string program;
    std::istringstream(line) >> event >> time >> event >> program;
    if (programs.insert(program).second)
      text += fmt::format("7\t{0}\t{1}_graphs\tGT\t{1}\t\"timed graph\"\n", time, program);
    text += fmt::format("10\t{}\t{}_graphs\tGS\t{}\n", time, program, begins ? "timed" : "untimed");
  }
  return text;
}

}  // namespace

RunDescription describe_run(const Machine& machine, int ranks, std::optional<Index> tile_size) {
  std::ifstream words("/proc/self/cmdline");
  std::string command(std::istreambuf_iterator<char>(words), {});
  command = command.substr(command.rfind('/', command.find('\0')) + 1, 1000);
  std::string workers = fmt::format("{} CPU workers on {}", machine.capacity.cpus, machine.topology.processor);
  if (!machine.gpus.empty())
    workers = fmt::format("{} x {} and {}", machine.gpus.size(), machine.gpus[0].name, workers);
  RunDescription run{{"command", command.substr(0, command.find_last_not_of('\0') + 1)},
                     {"machine", ranks > 1 ? fmt::format("{} ranks, each with {}", ranks, workers) : workers},
                     {"scheduler", machine.scheduler}};
  if (tile_size) run.emplace_back("tile", std::to_string(*tile_size));
  return run;
}

bool can_trace() {
#ifdef STARPU_USE_FXT
  return true;
#else
  return false;
#endif
}

unsigned task_colour(std::string_view name) {
  // The kernels that meet in the large graphs get colours that are far apart. Red is StarPU's, for idle workers.
  static const std::map<std::string_view, unsigned> chosen = {{"generate", 0xc9c19a},
                                                              {"survey", 0x9fc7b0},
                                                              {"gemm", 0x3b7dd8},
                                                              {"herk", 0x35b8c9},
                                                              {"trsm", 0xf2a61d},
                                                              {"potrf", 0xb03ac2},
                                                              {"trmm", 0x4caf50},
                                                              {"trtri", 0xe57fb0},
                                                              {"lauum", 0x8d6340},
                                                              {"copy", 0xa5b1bd},
                                                              {"panel_qr", 0xe8731a},
                                                              {"narrow_band", 0x7e57c2},
                                                              {"chase", 0x2e8b57},
                                                              {"bisect", 0xd4c21e},
                                                              {"widening_gemm", 0x27519c},
                                                              {"sparse_product", 0x1f9e89},
                                                              {"project", 0xc98a3b},
                                                              {"tall_product", 0x6aa9f0},
                                                              {"getrf", 0xc2409a},
                                                              {"lu_update", 0x4f8fe0},
                                                              {"strip_product", 0x35b8c9},
                                                              {"undo_chase", 0xc2185b},
                                                              {"group_reflectors", 0xf4a7c8},
                                                              {"unmerge", 0x8d6340},
                                                              {"secular", 0x9ccc3c},
                                                              {"bidiagonal_leaf", 0x7e57c2},
                                                              {"delayed_product", 0x1b2a49},
                                                              {"delay_update", 0xffd9a0},
                                                              {"stedc", 0x8d6340},
                                                              {"heevd", 0x2e8b57}};
  if (const auto found = chosen.find(name); found != chosen.end()) return found->second;
  unsigned hash = 2166136261;
  for (const char c : name) hash = (hash ^ static_cast<unsigned char>(c)) * 16777619;
  unsigned colour = 0;
  for (const double third : {0, 1, 2}) {
    const double turn = (hash >> 8) % 360 / 360.0 + third / 3;
    colour = colour << 8 | static_cast<unsigned>(120 + 20 * (hash % 4) + 70 * std::cos(2 * M_PI * turn));
  }
  return colour;
}

void mark_trace(const char* event) { starpu_fxt_trace_user_event_string(event); }

Recording::Recording(std::string folder, int rank, Environment& environment)
    : folder_(std::move(folder)), record_(record_of(rank)) {
  if (!can_trace())
    throw std::invalid_argument(
        "this StarPU was built without FxT, so it cannot record a trace; build Starla from source, with libfxt-dev "
        "installed");
  if (folder_.size() > 900) throw std::invalid_argument("the name of the trace folder is longer than 900 characters");
  if (!make_writable_folder(folder_))
    throw std::invalid_argument(fmt::format("cannot write to the trace folder {}", folder_));
  // FxT ends the program if it cannot even start its record.
  if (!(std::ofstream(record_.path()) << std::string(16384, ' ') << std::flush))
    throw ResourceError(fmt::format("cannot write the trace to {}: {}", folder_, std::strerror(errno)));
  environment.set("STARPU_FXT_TRACE", "1");
  environment.set("STARPU_FXT_PREFIX", folder_);
  environment.set("STARPU_FXT_SUFFIX", ".events");
  environment.set("STARPU_GENERATE_TRACE", "0");  // it cannot merge ranks
}

std::string Recording::record_of(int rank) const { return fmt::format("{}/.events_{}", folder_, rank); }

std::optional<std::string> Recording::convert([[maybe_unused]] int ranks,
                                              [[maybe_unused]] const RunDescription& run) const {
#ifdef STARPU_USE_FXT
  const auto failure = [&](const std::string& cause) {
    return fmt::format("cannot write the trace to {}: {}", folder_, cause);
  };
  std::list<std::string> records;
  for (int rank = 0; rank < std::min(ranks, STARPU_FXT_MAX_FILES); ++rank) {
    if (rank > 0 && access(record_of(rank).c_str(), R_OK) != 0) continue;  // another node may not share the folder
    if (!is_complete_record(records.emplace_back(record_of(rank))))
      return failure("the record of events is cut short, as by a full disk or a limit on files");
  }
  std::map<std::string, Leftover> parts;
  for (const std::string name : {"paje.trace", "dag.dot", "tasks.rec"}) {
    const Leftover& part = parts.try_emplace(name, fmt::format("{}/.{}.part", folder_, name)).first->second;
    if (!std::ofstream(part.path())) return failure(std::strerror(errno));  // StarPU would exit
  }
  starpu_fxt_options options{};
  starpu_fxt_options_init(&options);
  for (std::string& record : records) options.filenames[options.ninputfiles++] = record.data();
  for (char** unwanted :
       {&options.comms_path, &options.data_path, &options.papi_path, &options.anim_path, &options.states_path,
        &options.distrib_time_path, &options.activity_path, &options.sched_tasks_path}) {
    std::free(std::exchange(*unwanted, nullptr));
  }
  for (char** name : {&options.out_paje_path, &options.dag_path, &options.tasks_path})
    std::free(std::exchange(*name, strdup(parts.at(*name).path().c_str())));
  options.no_acquire = 0;  // the edges of a message end at its acquisitions
  options.use_task_color = 1;
  starpu_fxt_generate_trace(&options);
  starpu_fxt_options_shutdown(&options);
  std::string ending = lanes_of_graphs(parts.at("paje.trace").path());
  for (auto [name, value] : run) {
    std::ranges::replace_if(
        value, [](unsigned char c) { return c < ' ' || c == '"'; }, ' ');
    ending += fmt::format("6\tabout_{1}{0}{1}: {2}\"\t\"0 0 0\"\n", paje_about, name, value);
  }
  ending += paje_trailer;
  for (const auto& [name, part] : parts) {
    if (!append_line(part.path(), name == "paje.trace" ? ending : "")) return failure(std::strerror(errno));
  }
  for (const auto& [name, part] : parts) {
    if (std::rename(part.path().c_str(), fmt::format("{}/{}", folder_, name).c_str()) != 0)
      return failure(fmt::format("{}: {}", name, std::strerror(errno)));
  }
#endif
  return std::nullopt;
}

}  // namespace starla::core
