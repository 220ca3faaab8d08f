#include "traces/report/summary.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "tasks/stages.hpp"
#include "traces/report/critical_path.hpp"

namespace starla::traces {
namespace {

/// Disjoint and in order.
std::vector<Span> merged(std::vector<Span> spans) {
  std::ranges::sort(spans, {}, &Span::begin);
  std::vector<Span> result;
  for (const Span& span : spans) {
    if (result.empty() || span.begin > result.back().end) result.push_back(span);
    result.back().end = std::max(result.back().end, span.end);
  }
  return result;
}

/// Of merged spans.
double overlap(const std::vector<Span>& a, const std::vector<Span>& b) {
  double total = 0;
  for (auto x = a.begin(), y = b.begin(); x != a.end() && y != b.end(); x->end < y->end ? ++x : ++y)
    total += std::max(std::min(x->end, y->end) - std::max(x->begin, y->begin), 0.0);
  return total;
}

Span extent_of(const Timeline& timeline) {
  std::vector<Span> spans(timeline.tasks.begin(), timeline.tasks.end());
  spans.insert(spans.end(), timeline.transfers.begin(), timeline.transfers.end());
  for (const auto& [rank, graphs] : timeline.graphs) spans.insert(spans.end(), graphs.begin(), graphs.end());
  spans = merged(std::move(spans));
  return spans.empty() ? Span{} : Span{spans.front().begin, spans.back().end};
}

template <class T> void keep_within(const std::map<std::string, std::vector<Span>>& windows, std::vector<T>& spans) {
  const auto window_of = [&](const T& span) -> const Span* {
    const auto own = windows.find(span.rank);
    if (own == windows.end()) return nullptr;
    const auto next = std::ranges::upper_bound(own->second, span.begin, {}, &Span::begin);
    return next != own->second.begin() && span.begin <= std::prev(next)->end ? &*std::prev(next) : nullptr;
  };
  std::erase_if(spans, [&](const T& span) { return window_of(span) == nullptr; });
  for (T& span : spans) span.end = std::min(span.end, window_of(span)->end);
}

/// Stages overlap, so each gets the time in which any of its tasks runs.
void add_up_stages(Summary& summary) {
  for (std::size_t stage = 0; stage < core::stage_names.size(); ++stage) {
    Total total{core::stage_names[stage]};
    std::vector<Span> running;
    for (const Task& task : summary.timeline.tasks) {
      if (task.stage != stage) continue;
      running.push_back(static_cast<const Span&>(task));
      ++total.count;
      total.gflop += task.gflop;
    }
    for (const Span& span : merged(std::move(running))) total.milliseconds += span.length();
    if (total.count > 0) summary.stages.push_back(total);
  }
  std::stable_partition(summary.stages.begin(), summary.stages.end(),
                        [](const Total& stage) { return stage.name != core::stage_names[0]; });
}

void add_up_tasks(Summary& summary) {
  const Timeline& timeline = summary.timeline;
  for (const std::string& name : timeline.kernels) summary.kernels.push_back({name});
  for (const std::string& name : timeline.workers) summary.workers.push_back({name});
  const auto totals_of = [&](const Task& task) {
    return std::array{&summary.kernels[task.kernel], &summary.workers[task.worker], &summary.tasks};
  };
  for (const Task& task : timeline.tasks) {
    for (Total* total : totals_of(task)) {
      ++total->count;
      total->milliseconds += task.length();
      total->gflop += task.gflop;
    }
  }
  for (const std::size_t k : summary.critical_path.value_or(std::vector<std::size_t>{})) {
    for (Total* total : totals_of(timeline.tasks[k])) total->critical_milliseconds += timeline.tasks[k].length();
  }
  std::erase_if(summary.kernels, [](const Total& kernel) { return kernel.count == 0; });
  std::ranges::stable_sort(summary.kernels, std::greater{}, &Total::milliseconds);
}

/// A GPU is busy while any of its streams is.
void add_up_kinds(Summary& summary) {
  const auto device_of = [](const std::string& worker) { return worker.substr(0, worker.find('_')); };
  std::map<std::string, std::vector<Span>> devices;
  for (const std::string& worker : summary.timeline.workers) devices[device_of(worker)];
  for (const Task& task : summary.timeline.tasks)
    devices[device_of(summary.timeline.workers[task.worker])].push_back(static_cast<const Span&>(task));
  summary.kinds = {{"cuda"}, {"opencl"}, {"cpu"}};
  for (const auto& [name, spans] : devices) {
    Total& kind =
        summary.kinds[name.find("CUDA") != std::string::npos ? 0 : (name.find("OpenCL") != std::string::npos ? 1 : 2)];
    ++kind.count;
    for (const Span& span : merged(spans)) kind.milliseconds += span.length();
  }
  std::erase_if(summary.kinds, [](const Total& kind) { return kind.count == 0; });
  for (Total& kind : summary.kinds) kind.milliseconds /= static_cast<double>(kind.count);
}

Total add_up_route(const Timeline& timeline, std::size_t route) {
  Total total{timeline.routes[route].name};
  std::vector<Span> moving;
  for (const Transfer& transfer : timeline.transfers) {
    if (transfer.route != route) continue;
    moving.push_back(static_cast<const Span&>(transfer));
    ++total.count;
    total.bytes += transfer.bytes;
  }
  std::vector<Span> computing;
  for (const Task& task : timeline.tasks) {
    if (std::ranges::count(timeline.routes[route].workers, task.worker) > 0)
      computing.push_back(static_cast<const Span&>(task));
  }
  moving = merged(std::move(moving));
  total.milliseconds = overlap(moving, moving);
  total.hidden_milliseconds = overlap(moving, merged(std::move(computing)));
  return total;
}

void add_up_transfers(Summary& summary) {
  for (std::size_t route = 0; route < summary.timeline.routes.size(); ++route) {
    const Total total = add_up_route(summary.timeline, route);
    if (total.count > 0) summary.routes.push_back(total);
    summary.transfers.count += total.count;
    summary.transfers.bytes += total.bytes;
    summary.transfers.milliseconds += total.milliseconds;
    summary.transfers.hidden_milliseconds += total.hidden_milliseconds;
  }
  std::ranges::sort(summary.routes, {}, &Total::name);
}

}  // namespace

double Summary::idle_share(const Total& worker) const {
  return std::max(1 - share(worker.milliseconds, window.length()), 0.0);
}

double Summary::idle_share() const {
  return idle_share({.milliseconds = share(tasks.milliseconds, static_cast<double>(workers.size()))});
}

std::vector<std::pair<Total, Total>> paired_kernels(const Summary& first, const Summary& second) {
  std::vector<std::pair<Total, Total>> pairs;
  for (const Total& kernel : first.kernels) pairs.emplace_back(kernel, Total{kernel.name});
  for (const Total& kernel : second.kernels) {
    const auto same = std::ranges::find(pairs, kernel.name, [](const auto& pair) { return pair.first.name; });
    (same == pairs.end() ? pairs.emplace_back(Total{kernel.name}, Total{}) : *same).second = kernel;
  }
  std::ranges::stable_sort(pairs, std::greater{}, [](const auto& pair) {
    return std::abs(pair.second.milliseconds - pair.first.milliseconds);
  });
  return pairs;
}

Summary summarise(const std::string& folder, bool whole_run) {
  std::error_code ignored;
  const std::string paje = std::filesystem::path(folder) / "paje.trace";
  const std::string dag = std::filesystem::path(folder) / "dag.dot";
  if (!std::filesystem::is_regular_file(paje, ignored))
    throw std::invalid_argument(folder + " is not a folder with a paje.trace, as --trace DIR writes it");

  Summary summary{.folder = folder, .timeline = read_timeline(paje)};
  Timeline& timeline = summary.timeline;
  if (whole_run) timeline.graphs.clear();
  summary.is_whole_run = timeline.graphs.empty();
  if (!summary.is_whole_run) {
    keep_within(timeline.graphs, timeline.tasks);
    keep_within(timeline.graphs, timeline.transfers);
  }
  summary.window = extent_of(timeline);
  const bool has_dag = std::filesystem::is_regular_file(dag, ignored);
  if (has_dag) summary.critical_path = critical_path(timeline.tasks, dag);
  if (!summary.critical_path)
    summary.warnings.push_back(std::string(has_dag ? "dag.dot is cut short" : "there is no dag.dot") +
                               ", so the critical path is not known");
  if (timeline.has_running_threads)
    summary.warnings.emplace_back("paje.trace seems to be cut short: it ends before its workers do");
  if (timeline.has_unfinished_graph)
    summary.warnings.emplace_back(
        "the last graph was cut off, and its last tasks were skipped, so its rates are too high");
  add_up_tasks(summary);
  add_up_stages(summary);
  add_up_kinds(summary);
  add_up_transfers(summary);
  return summary;
}

}  // namespace starla::traces
