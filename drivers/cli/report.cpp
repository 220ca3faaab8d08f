#include <filesystem>

#include "drivers/cli/commands.hpp"
#include "drivers/io/output_file.hpp"
#include "traces/report/page.hpp"
#include "traces/report/tables.hpp"

namespace starla::cli {
namespace {

using traces::share;
using traces::Total;

Json keys_of_tasks(const Total& total) {
  return {{"name", total.name},
          {"tasks", total.count},
          {"seconds", total.milliseconds / 1e3},
          {"gflops", 1e3 * share(total.gflop, total.milliseconds)}};
}

Json keys_of(const traces::Summary& summary) {
  Json kernels = Json::array();
  for (const Total& kernel : summary.kernels) kernels.push_back(keys_of_tasks(kernel));
  Json workers = Json::array();
  for (const Total& worker : summary.workers) {
    workers.push_back(keys_of_tasks(worker));
    workers.back()["idle_share"] = summary.idle_share(worker);
  }
  Json idle = Json::object();
  for (const Total& kind : summary.kinds) idle[kind.name] = summary.idle_share(kind);
  Json stages = Json::object();
  for (const Total& stage : summary.stages) stages[stage.name] = stage.milliseconds / 1e3;
  Json routes = Json::object();
  for (const Total& route : summary.routes) routes[route.name] = std::llround(route.bytes);
  Json about = Json::object();
  for (const auto& [name, value] : summary.timeline.about) about[name] = value;
  const Total& moved = summary.transfers;
  Json critical;
  if (summary.critical_path)
    critical = {{"tasks", summary.critical_path->size()}, {"seconds", summary.tasks.critical_milliseconds / 1e3}};
  return {{"command", "report"},
          {"whole_run", summary.is_whole_run},
          {"seconds", summary.window.length() / 1e3},
          {"gflops", 1e3 * share(summary.tasks.gflop, summary.window.length())},
          {"idle_share", summary.idle_share()},
          {"idle_share_by_kind", idle},
          {"about", about},
          {"stages", stages},
          {"routes", routes},
          {"kernels", kernels},
          {"workers", workers},
          {"transfers",
           {{"count", moved.count},
            {"bytes", std::llround(moved.bytes)},
            {"seconds", moved.milliseconds / 1e3},
            {"hidden_share", moved.count > 0 ? Json(share(moved.hidden_milliseconds, moved.milliseconds)) : Json()}}},
          {"critical_path", critical}};
}

struct ReportCommand final : Command {
  explicit ReportCommand(Flags& flags) {
    flags.folder("A folder that --trace has filled, or two to compare")
        .text_output("--out", "FILE", "The page (default: DIR/report.html)", out)
        .flag("--whole-run", "Cover reading, checks and repeats too, and not only the timed graphs", whole_run)
        .printing();
  }

  void run(const Arguments& arguments) const override {
    if (Runtime::launcher_rank() != 0) return;
    const traces::Summary summary = traces::summarise(arguments.inputs[0], whole_run);
    if (arguments.inputs.size() == 2)
      return compare(summary, traces::summarise(arguments.inputs[1], whole_run), arguments.json);
    const std::string page = out.empty() ? std::string(std::filesystem::path(summary.folder) / "report.html") : out;
    io::OutputFile file(page, false);
    file.write(traces::page_of(summary));
    file.commit();

    Json result = keys_of(summary);
    result.update(Json{{"page", page}, {"warnings", summary.warnings}});
    if (arguments.json) return print_result(result, true);
    std::string text;
    for (const traces::Table& table : traces::tables_of(summary)) text += traces::as_text(table) + "\n";
    print_text(text + "The chart is in " + printable(page) + "\n", result.at("warnings"));
  }

  void compare(const traces::Summary& first, const traces::Summary& second, bool as_json) const {
    if (!out.empty()) throw Error(Error::Kind::input, "a comparison has no page, so --out takes one folder");
    Json warnings = Json::array();
    for (const traces::Summary* run : {&first, &second}) {
      for (const std::string& warning : run->warnings) warnings.push_back(run->folder + ": " + warning);
    }
    if (as_json) {
      return print_result({{"command", "report"},
                           {"speedup", share(first.window.length(), second.window.length())},
                           {"runs", Json::array({keys_of(first), keys_of(second)})},
                           {"warnings", warnings}},
                          true);
    }
    std::string text;
    for (const traces::Table& table : traces::tables_of(first, second))
      text += (text.empty() ? "" : "\n") + traces::as_text(table);
    print_text(text, warnings);
  }

  std::string out;
  bool whole_run = false;
};

const Listed<ReportCommand> report_command("report", "Summarise a trace, and draw it on one HTML page");

}  // namespace
}  // namespace starla::cli
