// Writes a graph down, with no data and no kernels, for tasks/simgrid to run on a simulated machine.
#pragma once

#include <functional>
#include <ostream>
#include <span>
#include <string_view>
#include <unordered_map>

#include "tasks/cost_model.hpp"
#include "tasks/system/machine.hpp"
#include "tasks/tile.hpp"

namespace starla::core {

/// In seconds. A GPU's streams overlap their latencies, but share its throughput.
struct KernelTime {
  double busy = 0, latency = 0;
};

/// A line for each event: its name, and then its numbers.
class GraphLog {
 public:
  using Timing = std::function<KernelTime(std::string_view kernel, const Load& load, bool has_16_bits)>;
  struct Use {
    const Handle* tile;
    int mode;  ///< StarPU's
    bool is_written;
  };

  /// Jobs plan for `capacity` on each rank. Unless its GPUs are `named`, they may take fewer.
  GraphLog(std::ostream& out, Timing timing, const Capacity& capacity, bool are_gpus_named)
      : out_(out), timing_(std::move(timing)), capacity_(capacity), are_gpus_named_(are_gpus_named) {}

  const Capacity& capacity() const { return capacity_; }
  bool are_gpus_named() const { return are_gpus_named_; }

  void declare(const Handle& tile);
  /// It throws for a graph that is too long to simulate.
  void task(const char* kernel, Index priority, int gpu, Index step, const Load& load, std::span<const Use> uses);
  void note(const char* event, const Handle& tile);
  /// Moves the tile to its own GPU.
  void place(const Handle& tile);
  void note(const char* event) { out_ << event << '\n'; }
  /// Marks the ends of a timed graph. The tasks and evictions below are those within such marks.
  void set_timed(bool is_timed);
  bool has_evictions() const { return has_evictions_; }
  Index timed_tasks() const { return timed_tasks_; }
  /// For Handle::stand_in_offset().
  double next_offset();

 private:
  std::ostream& out_;
  Timing timing_;
  std::unordered_map<const Handle*, Index> numbers_;
  Capacity capacity_;
  bool are_gpus_named_;
  Index tiles_ = 0, tasks_ = 0, timed_tasks_ = 0;
  bool is_timed_ = false, has_evictions_ = false;
  double offset_ = 0;
};

}  // namespace starla::core
