// Where the time of a traced run went.
#pragma once

#include "traces/report/timeline.hpp"

namespace starla::traces {

/// Figures of a kernel, a stage, a worker or a route.
struct Total {
  std::string name;
  std::size_t count = 0;
  double milliseconds = 0;  ///< for a stage or a route, while any of its tasks or transfers was under way
  double gflop = 0;
  double critical_milliseconds = 0;
  double bytes = 0, hidden_milliseconds = 0;
};

struct Summary {
  std::string folder;
  bool is_whole_run = false;
  Span window;
  Timeline timeline;  ///< within the window
  std::optional<std::vector<std::size_t>> critical_path;
  std::vector<Total> kernels, workers, routes;  ///< the kernels by descending time
  std::vector<Total> stages;
  std::vector<Total> kinds;  ///< of workers: how many there are, and the mean time in which one has a task
  Total tasks, transfers;
  std::vector<std::string> warnings;

  double idle_share(const Total& worker) const;
  /// Of all workers together.
  double idle_share() const;
};

/// Of the timed graphs of the last call in a folder that --trace has filled, or of the whole run.
Summary summarise(const std::string& folder, bool whole_run);

/// The kernels of either run, the largest change of time first.
std::vector<std::pair<Total, Total>> paired_kernels(const Summary& first, const Summary& second);

/// 0 where the whole is.
inline double share(double part, double whole) { return whole > 0 ? part / whole : 0; }

}  // namespace starla::traces
