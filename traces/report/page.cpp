#include "traces/report/page.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "tasks/starpu/trace.hpp"
#include "traces/report/tables.hpp"

namespace starla::traces {
namespace {

constexpr std::string_view page_style =
#include "page.css.inc"
    ;
constexpr std::string_view page_script =
#include "gantt.js.inc"
    ;

constexpr std::string_view page_frame = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Starla trace: {title}</title>
<link rel="icon" href="data:,">
<style>{style}</style>
<h1>Starla trace: {title}</h1>
{overview}
<h2>Gantt chart</h2>
<p>Drag to zoom in, and double-click to see it all. A black line marks the tasks of the critical path.</p>
<canvas id="gantt" role="img" aria-label="Tasks by worker and transfers by route, over time"></canvas>
<p id="legend"></p>
<p id="detail"></p>
{tables}
<script id="data" type="application/json">{data}</script>
<script>{script}</script>
</html>
)";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : text) {
    if (std::string_view("<>&\"'").find(c) == std::string_view::npos)
      html += c;
    else
      html += fmt::format("&#{};", int{c});
  }
  return html;
}

std::string as_html(const Table& table) {
  const auto row = [](const std::vector<std::string>& cells, const char* tag) {
    std::string html = "<tr>";
    for (const std::string& cell : cells) html += fmt::format("<{0}>{1}</{0}>", tag, escaped(cell));
    return html + "</tr>\n";
  };
  std::string html = table.header.empty() ? "<table class=\"overview\">\n" : "<table>\n" + row(table.header, "th");
  for (const auto& cells : table.rows) html += row(cells, "td");
  return html + "</table>\n";
}

/// A bar is its start and length in microseconds, its kind, its GFLOP or bytes, whether it is critical, and its
/// tile and step.
std::string chart_data(const Summary& summary) {
  using nlohmann::json;
  const Timeline& timeline = summary.timeline;
  json kinds = json::array();
  for (const std::string& name : timeline.kernels)
    kinds.push_back({{"name", name}, {"colour", fmt::format("#{:06x}", core::task_colour(name))}});
  kinds.push_back({{"name", "transfer"}, {"colour", "#5f6b76"}});

  json lanes = json::array();
  for (const std::string& name : timeline.workers) lanes.push_back({{"name", name}, {"bars", json::array()}});
  for (const Route& route : timeline.routes) lanes.push_back({{"name", route.name}, {"bars", json::array()}});
  const auto add = [&](std::size_t lane, const Span& span, std::size_t kind, double amount, bool is_critical,
                       const std::string& place) {
    lanes[lane]["bars"].push_back({std::llround(1e3 * (span.begin - summary.window.begin)),
                                   std::llround(1e3 * span.length()), kind, amount, is_critical ? 1 : 0, place});
  };
  std::vector<bool> is_critical(timeline.tasks.size());
  for (const std::size_t k : summary.critical_path.value_or(std::vector<std::size_t>{})) is_critical[k] = true;
  for (std::size_t k = 0; const Task& task : timeline.tasks)
    add(task.worker, task, task.kernel, task.gflop, is_critical[k++], task.place);
  for (const Transfer& transfer : timeline.transfers)
    add(timeline.workers.size() + transfer.route, transfer, timeline.kernels.size(), transfer.bytes, false, "");

  std::sort(lanes.begin() + std::ssize(timeline.workers), lanes.end(),
            [](const json& a, const json& b) { return a["name"] < b["name"]; });

  const json data = {{"length", 1e3 * summary.window.length()}, {"kinds", kinds}, {"lanes", lanes}};
  std::string text;
  for (const char c : data.dump(-1, ' ', true, json::error_handler_t::replace))
    text += c == '<' ? "\\u003c" : std::string(1, c);  // or a name could end the script
  return text;
}

}  // namespace

std::string page_of(const Summary& summary) {
  const std::vector<Table> tables = tables_of(summary);
  std::string details;
  for (std::size_t k = 1; k < tables.size(); ++k)
    details += fmt::format("<h2>By {}</h2>\n{}", tables[k].header[0], as_html(tables[k]));
  return fmt::format(page_frame, fmt::arg("title", escaped(summary.folder)), fmt::arg("style", page_style),
                     fmt::arg("overview", as_html(tables[0])), fmt::arg("tables", details),
                     fmt::arg("data", chart_data(summary)), fmt::arg("script", page_script));
}

}  // namespace starla::traces
