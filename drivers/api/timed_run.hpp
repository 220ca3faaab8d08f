// Not installed.
#pragma once

#include <functional>

#include "starla/report.hpp"
#include "tasks/tile.hpp"

namespace starla::detail {

/// One run of a graph: where its tiles start and end, what may overlap with it, and what it costs. Driver fills it in.
struct TimedRun {
  using Handles = std::vector<core::Handle*>;

  /// Puts the inputs on the host, or on the GPUs for a resident run, and times `graph` from there until the outputs
  /// are in the same place. Inputs that are still arriving are taken as they come. It returns when all tasks have
  /// ended.
  Report run(const Options& options, double flops, const std::function<void()>& graph) const;

  Handles inputs;
  std::vector<std::weak_ptr<core::Handle>> outputs;  ///< the graph may replace them, as when it factors again
  Handles stored;                   ///< the inputs, and the tiles beside them that the graph does not read
  std::optional<core::Index> tile;  ///< for the report
  core::Shape tile_grid{1, 1};      ///< of the first input; vectors and operators lie in blocks of rows
  std::function<void()> validate, epilogue;
  bool inputs_are_arriving = false;
  bool epilogue_exports = false;  ///< the epilogue writes all outputs to the caller's arrays
  bool needs_workspaces = true;

 private:
  core::Index bytes_per_gpu() const;
  bool can_start_early(const Options& options) const;
  void place_inputs(bool resident) const;
  void validate_or_cancel() const;
};

}  // namespace starla::detail
