#include "traces/report/tables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "drivers/io/lines.hpp"
#include "tasks/system/sizes.hpp"

namespace starla::traces {
namespace {

std::string duration(double milliseconds) {
  return milliseconds < 999.5 ? fmt::format("{:.3g} ms", milliseconds) : fmt::format("{:.2f} s", milliseconds / 1e3);
}

std::string percent(double fraction) { return fmt::format("{:.1f}%", 100 * fraction); }
std::string rate(double gflop, double milliseconds) { return fmt::format("{:.1f}", 1e3 * share(gflop, milliseconds)); }

Table overview_of(const Summary& summary) {
  const double length = summary.window.length();
  const Total& moved = summary.transfers;
  const double critical = summary.tasks.critical_milliseconds;
  std::vector<std::string> idle;
  for (const Total& kind : summary.kinds) {
    idle.push_back(fmt::format("{} of the time of {} {}{}", percent(summary.idle_share(kind)), kind.count,
                               kind.name == "cpu" ? "CPU worker" : "GPU", kind.count == 1 ? "" : "s"));
  }
  Table table{
      {},
      {{summary.is_whole_run ? "whole run" : "timed graph", duration(length)},
       {"tasks", fmt::format("{}, at {} GFLOP/s", summary.tasks.count, rate(summary.tasks.gflop, length))},
       {"idle", fmt::format("{}", fmt::join(idle, ", and "))},
       {"transfers", moved.count == 0 ? "none"
                                      : fmt::format("{}, with {} of their time hidden under computation",
                                                    core::format_bytes(moved.bytes),
                                                    percent(share(moved.hidden_milliseconds, moved.milliseconds)))},
       {"critical path", summary.critical_path
                             ? fmt::format("{} in {} tasks, {} of the time", duration(critical),
                                           summary.critical_path->size(), percent(share(critical, length)))
                             : "not known"}}};
  for (const auto& [name, value] : summary.timeline.about) table.rows.push_back({name, value});
  return table;
}

}  // namespace

std::vector<Table> tables_of(const Summary& summary) {
  Table kernels{{"kernel", "tasks", "time", "share", "GFLOP/s", "on the critical path"}};
  for (const Total& kernel : summary.kernels) {
    kernels.rows.push_back({kernel.name, std::to_string(kernel.count), duration(kernel.milliseconds),
                            percent(share(kernel.milliseconds, summary.tasks.milliseconds)),
                            rate(kernel.gflop, kernel.milliseconds),
                            summary.critical_path ? duration(kernel.critical_milliseconds) : "-"});
  }
  Table workers{{"worker", "tasks", "busy", "idle", "GFLOP/s"}};
  for (const Total& worker : summary.workers) {
    workers.rows.push_back({worker.name, std::to_string(worker.count), duration(worker.milliseconds),
                            percent(summary.idle_share(worker)), rate(worker.gflop, worker.milliseconds)});
  }
  Table routes{{"route", "transfers", "size", "time", "hidden"}};
  for (const Total& route : summary.routes) {
    routes.rows.push_back({route.name, std::to_string(route.count), core::format_bytes(route.bytes),
                           duration(route.milliseconds),
                           percent(share(route.hidden_milliseconds, route.milliseconds))});
  }
  Table stages{{"stage", "tasks", "time", "share", "GFLOP/s"}};
  for (const Total& stage : summary.stages) {
    if (summary.stages.size() == 1) break;  // the overview says the same
    stages.rows.push_back({stage.name, std::to_string(stage.count), duration(stage.milliseconds),
                           percent(share(stage.milliseconds, summary.window.length())),
                           rate(stage.gflop, stage.milliseconds)});
  }
  std::vector<Table> tables = {overview_of(summary), stages, kernels, workers, routes};
  std::erase_if(tables, [](const Table& table) { return table.rows.empty(); });
  return tables;
}

std::vector<Table> tables_of(const Summary& first, const Summary& second) {
  const auto lettered = [](const Summary& summary, const char* letter) {
    Table table = overview_of(summary);
    table.rows.insert(table.rows.begin(), {letter, summary.folder});
    return table;
  };
  Table kernels{{"kernel", "tasks in A", "in B", "time in A", "in B", "B - A", "GFLOP/s in A", "in B"}};
  for (const auto& [a, b] : paired_kernels(first, second)) {
    const double change = b.milliseconds - a.milliseconds;
    kernels.rows.push_back({a.name, std::to_string(a.count), std::to_string(b.count), duration(a.milliseconds),
                            duration(b.milliseconds), (change < 0 ? "-" : "+") + duration(std::abs(change)),
                            rate(a.gflop, a.milliseconds), rate(b.gflop, b.milliseconds)});
  }
  const Table verdict{
      {}, {{"B", fmt::format("is {:.3g} times as fast as A", share(first.window.length(), second.window.length()))}}};
  return {lettered(first, "A"), lettered(second, "B"), kernels, verdict};
}

std::string as_text(const Table& table) {
  std::vector<std::vector<std::string>> lines = table.rows;
  if (!table.header.empty()) lines.insert(lines.begin(), table.header);
  for (auto& line : lines) std::ranges::transform(line, line.begin(), io::printable);
  std::vector<std::size_t> widths(lines.front().size());
  for (const auto& line : lines) {
    for (std::size_t k = 0; k < widths.size(); ++k) widths[k] = std::max(widths[k], line[k].size());
  }
  std::string text;
  for (const auto& line : lines) {
    text += fmt::format("{:<{}}", line[0], widths[0]);
    for (std::size_t k = 1; k < widths.size(); ++k)
      text += fmt::format("  {:>{}}", line[k], table.header.empty() ? 0 : widths[k]);
    text += '\n';
  }
  return text;
}

}  // namespace starla::traces
