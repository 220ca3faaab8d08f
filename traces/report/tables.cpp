#include "traces/report/tables.hpp"

#include <fmt/format.h>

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
  return {{},
          {{summary.is_whole_run ? "whole run" : "timed graph", duration(length)},
           {"tasks", fmt::format("{}, at {} GFLOP/s", summary.tasks.count, rate(summary.tasks.gflop, length))},
           {"idle", fmt::format("{} of the time of {} workers", percent(summary.idle_share()), summary.workers.size())},
           {"transfers", moved.count == 0 ? "none"
                                          : fmt::format("{}, with {} of their time hidden under computation",
                                                        core::format_bytes(moved.bytes),
                                                        percent(share(moved.hidden_milliseconds, moved.milliseconds)))},
           {"critical path", summary.critical_path
                                 ? fmt::format("{} in {} tasks, {} of the time", duration(critical),
                                               summary.critical_path->size(), percent(share(critical, length)))
                                 : "not known"}}};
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
  std::vector<Table> tables = {overview_of(summary), kernels, workers, routes};
  std::erase_if(tables, [](const Table& table) { return table.rows.empty(); });
  return tables;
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
