// Records a run with FxT and converts the record.
#pragma once

#include <string>
#include <string_view>

#include "tasks/system/environment.hpp"
#include "tasks/system/leftover.hpp"
#include "tasks/system/machine.hpp"

namespace starla::core {

bool can_trace();

/// As 0xRRGGBB. It follows from the name alone, so it is the same in every trace.
unsigned task_colour(std::string_view name);

/// Events that bracket each timed graph.
constexpr auto graph_begins = "graph_begins";
constexpr auto graph_ends = "graph_ends";
/// This comes before the first timed graph of each call.
constexpr auto call_begins = "call_begins";
/// And the whole run. A paje.trace that has the first ends in the trailer, unless it was cut short.
constexpr auto trace_begins = "trace_begins";
constexpr auto trace_ends = "trace_ends";
constexpr std::string_view paje_trailer = "6\tcomplete\tGS\t\"The trace is complete.\"\t\"0 0 0\"";
void mark_trace(const char* event);

/// A paje.trace has a line for each, with `paje_about`, the name, a colon, and the value up to a quote. These lines and
/// the trailer define unused states, since ViTE warns of comments.
using RunDescription = std::vector<std::pair<std::string, std::string>>;
constexpr std::string_view paje_about = "\tGS\t\"About the run, ";
RunDescription describe_run(const Machine& machine, int ranks, std::optional<Index> tile_size);

/// It starts before StarPU does.
class Recording {
 public:
  Recording(std::string folder, int rank, Environment& environment);

  /// Merges the ranks' records into paje.trace, dag.dot and tasks.rec, after StarPU has stopped. It returns the cause
  /// of a failure, which leaves older files as they were.
  std::optional<std::string> convert(int ranks, const RunDescription& run) const;

 private:
  std::string record_of(int rank) const;

  std::string folder_;
  Leftover record_;
};

}  // namespace starla::core
