// Writes a graph down, with no data and no kernels, for tasks/simgrid to run on a simulated machine.
#pragma once

#include <functional>
#include <ostream>
#include <span>
#include <string_view>
#include <unordered_map>

#include "tasks/cost_model.hpp"
#include "tasks/tile.hpp"

namespace starla::core {

/// In seconds. A GPU's streams overlap their latencies, but share its throughput.
struct KernelTime {
  double busy = 0, latency = 0;
};

/// A line for each event: its name, and then its numbers.
class GraphLog {
 public:
  using Timing = std::function<KernelTime(std::string_view kernel, const Load& load)>;
  struct Use {
    const Handle* tile;
    int mode;  ///< StarPU's
  };

  GraphLog(std::ostream& out, Timing timing) : out_(out), timing_(std::move(timing)) {}

  void declare(const Handle& tile);
  /// It throws for a graph that is too long to simulate.
  void task(const char* kernel, Index priority, int gpu, Index step, const Load& load, std::span<const Use> uses);
  void note(const char* event, const Handle& tile);
  void note(const char* event) { out_ << event << '\n'; }
  bool has_evictions() const { return has_evictions_; }
  Index tasks() const { return tasks_; }

 private:
  std::ostream& out_;
  Timing timing_;
  std::unordered_map<const Handle*, Index> numbers_;
  Index tiles_ = 0, tasks_ = 0;
  bool has_evictions_ = false;
};

}  // namespace starla::core
