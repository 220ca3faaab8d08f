#include "traces/report/timeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <unordered_map>

#include "drivers/io/lines.hpp"
#include "drivers/io/numbers.hpp"
#include "tasks/stages.hpp"
#include "tasks/starpu/trace.hpp"
#include "traces/report/paje.hpp"

namespace starla::traces {
namespace {

/// Under MPI, StarPU's names start with the rank, as in "2_CPU0".
std::string rank_of(const std::string& name) {
  const std::size_t digits = name.find_first_not_of("0123456789");
  return digits != std::string::npos && name[digits] == '_' ? name.substr(0, digits) : "";
}

std::string readable_name(const std::string& name) {
  const std::string rank = rank_of(name);
  return rank.empty() ? name : fmt::format("rank {} {}", rank, name.substr(rank.size() + 1));
}

class TimelineReader {
 public:
  explicit TimelineReader(const std::string& path) : event_(path) {}

  Timeline read() && {
    while (event_.next()) {
      const std::string& kind = event_.kind();
      if (kind == "PajeCreateContainer") create();
      if (kind == "PajeDestroyContainer" && event_.text("Type") == "T") --threads_;
      if (kind == "PajeSetState" && event_.text("Type") == "WS") set_state();
      if (kind == "PajeNewEvent" && event_.text("Type") == "prog_event") mark();
      if (kind == "PajeStartLink" && event_.text("Type") != "WSL") link(&Link::from, "StartContainer", &Span::begin);
      if (kind == "PajeEndLink" && event_.text("Type") != "WSL") link(&Link::to, "EndContainer", &Span::end);
    }
    if (timeline_.workers.empty()) event_.fail("the trace ends without naming a worker");
    for (const auto& [worker, task] : running_) {
      if (task) event_.fail("the trace is cut short: a task never ends");
    }
    if (needs_trailer_ && !event_.has_trailer()) event_.fail("the trace is cut short: its last line is missing");
    timeline_.has_running_threads = !needs_trailer_ && threads_ > 0 && event_.defines("PajeDestroyContainer");
    timeline_.about = event_.about();
    end_unfinished_graphs();
    return std::move(timeline_);
  }

 private:
  struct Link : Span {
    std::string from, to;
  };
  struct Worker {
    std::string name, memory;
  };

  void create() {
    const std::string alias = event_.text("Alias");
    const std::string parent = parents_[alias] = event_.text("Container");
    if (event_.text("Type") == "T" && threads_seen_.insert(alias).second) ++threads_;
    if (event_.text("Type") != "W") return;
    worker_numbers_[alias] = workers_.size();
    workers_.push_back({event_.text("Name"), parents_[parent]});
    timeline_.workers.push_back(readable_name(workers_.back().name));
  }

  void set_state() {
    const auto worker = worker_numbers_.find(event_.text("Container"));
    if (worker == worker_numbers_.end()) event_.fail(io::quoted(event_.text("Container")) + " is not a worker");
    const double time = event_.number("Time");
    std::optional<Task>& task = running_[worker->second];
    if (task) {
      task->end = std::max(time, task->begin);
      timeline_.tasks.push_back(*std::exchange(task, std::nullopt));
    }
    if (!event_.has("GFlop")) return;
    const auto [kernel, is_new] = kernel_numbers_.try_emplace(event_.text("Value"), timeline_.kernels.size());
    if (is_new) timeline_.kernels.push_back(kernel->first);
    const std::string rank = rank_of(worker->first);
    task = Task{{time, time}, worker->second, kernel->second, event_.number("GFlop"), event_.text("JobId"), rank};
    if (event_.has("Tag")) {
      // The tasks of a program beside Starla may have any tags.
      const double tag = io::parse_real(event_.text("Tag")).value_or(0);
      task->stage = tag >= 0 && tag < core::stage_names.size() ? static_cast<std::size_t>(tag) : 0;
    }
    if (!event_.has("X") || !event_.has("Y") || !event_.has("Iteration")) return;
    task->place = fmt::format("tile ({}, {})", event_.text("X"), event_.text("Y"));
    if (event_.text("Iteration") != "-1") task->place += " in step " + event_.text("Iteration");
  }

  void mark() {
    const std::string rank = rank_of(event_.text("Container"));
    if (event_.text("Value") == core::trace_begins) needs_trailer_ = true;
    if (event_.text("Value") == core::call_begins) marks_calls_ = true, timeline_.graphs.erase(rank);
    if (event_.text("Value") == core::graph_begins) {
      if (!marks_calls_) timeline_.graphs.erase(rank);
      timeline_.graphs[rank].push_back({event_.number("Time"), INFINITY});
    }
    if (event_.text("Value") == core::graph_ends && timeline_.graphs.contains(rank)) {
      Span& graph = timeline_.graphs[rank].back();
      graph.end = std::max(graph.begin, event_.number("Time"));
    }
  }

  /// A graph that was interrupted lasts until the last task.
  void end_unfinished_graphs() {
    double last = -INFINITY;
    for (const Task& task : timeline_.tasks) last = std::max(last, task.end);
    for (auto& [rank, graphs] : timeline_.graphs) {
      timeline_.has_unfinished_graph |= std::isinf(graphs.back().end);
      for (Span& graph : graphs) graph.end = std::isinf(graph.end) ? std::max(last, graph.begin) : graph.end;
    }
  }

  /// Its two ends come in any order.
  void link(std::string Link::*side, const char* field, double Span::*time) {
    const std::string key = event_.text("Container") + event_.text("Key");
    Link& link = links_[key];
    link.*side = event_.text(field);
    link.*time = event_.number("Time");
    if (link.from.empty() || link.to.empty()) return;
    const auto [route, is_new] = route_numbers_.try_emplace({link.from, link.to}, timeline_.routes.size());
    if (is_new) timeline_.routes.push_back(event_.text("Type") == "MPIL" ? between_ranks(link) : within_rank(link));
    timeline_.transfers.push_back(
        {{link.begin, std::max(link.begin, link.end)}, route->second, event_.number("Value"), rank_of(link.from)});
    links_.erase(key);
  }

  Route between_ranks(const Link& link) {
    Route route{fmt::format("rank {} to {}", rank_of(link.from), rank_of(link.to))};
    for (std::size_t k = 0; k < workers_.size(); ++k) {
      if (rank_of(workers_[k].name) == rank_of(link.to)) route.workers.push_back(k);
    }
    return route;
  }

  Route within_rank(const Link& link) {
    Route route;
    const auto place = [&](const std::string& manager) {
      std::string name = "host";
      for (std::size_t k = 0; k < workers_.size(); ++k) {
        const std::size_t gpu = std::min(workers_[k].name.find("CUDA"), workers_[k].name.find("OpenCL"));
        if (gpu == std::string::npos || workers_[k].memory != parents_[manager]) continue;
        name = workers_[k].name.substr(gpu, workers_[k].name.find('_', gpu) - gpu);
        route.workers.push_back(k);
      }
      return name;
    };
    const std::string rank = rank_of(link.from);
    route.name = fmt::format("{}{} to {}", rank.empty() ? "" : "rank " + rank + " ", place(link.from), place(link.to));
    return route;
  }

  PajeEvents event_;
  Timeline timeline_;
  std::vector<Worker> workers_;
  std::map<std::string, std::string> parents_;
  std::map<std::string, std::size_t> worker_numbers_, kernel_numbers_;
  std::map<std::pair<std::string, std::string>, std::size_t> route_numbers_;
  std::map<std::size_t, std::optional<Task>> running_;
  std::unordered_map<std::string, Link> links_;
  std::set<std::string> threads_seen_;
  std::ptrdiff_t threads_ = 0;  ///< that have not ended
  bool needs_trailer_ = false;
  bool marks_calls_ = false;  ///< older traces do not, so each of their graphs counts as a call
};

}  // namespace

Timeline read_timeline(const std::string& path) { return TimelineReader(path).read(); }

}  // namespace starla::traces
