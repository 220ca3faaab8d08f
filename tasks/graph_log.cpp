#include "tasks/graph_log.hpp"

#include <fmt/format.h>
#include <starpu.h>

#include <algorithm>
#include <numbers>

#include "tasks/job.hpp"
#include "tasks/starpu/trace.hpp"

namespace starla::core {

void GraphLog::declare(const Handle& tile) {
  numbers_[&tile] = tiles_++;
  out_ << fmt::format("tile {}\n", tile.layout().bytes());
}

void GraphLog::note(const char* event, const Handle& tile) {
  has_evictions_ = has_evictions_ || (is_timed_ && event == std::string_view("evict"));
  out_ << event << ' ' << numbers_.at(&tile) << '\n';
}

void GraphLog::place(const Handle& tile) {
  const Index gpus = job().gpus();
  out_ << fmt::format("place {} {}\n", numbers_.at(&tile), tile.owner() * gpus + std::max(tile.gpu(), 0) % gpus);
}

void GraphLog::set_timed(bool is_timed) { note((is_timed_ = is_timed) ? graph_begins : graph_ends); }

// Multiples of the golden ratio keep well apart.
double GraphLog::next_offset() { return offset_ = std::fmod(offset_ + std::numbers::phi, 1); }

void GraphLog::task(const char* kernel, Index priority, int gpu, Index step, const Load& load,
                    std::span<const Use> uses) {
  constexpr Index most_tasks = 1'000'000;
  if (++tasks_ > most_tasks)
    throw std::invalid_argument(fmt::format("a simulation takes at most {} tasks; choose larger tiles", most_tasks));
  timed_tasks_ += is_timed_ ? 1 : 0;
  const KernelTime time = timing_(kernel, load, uses.front().tile->layout().element_bytes == 2);
  const auto written = std::ranges::find_if(uses, [](const Use& use) { return use.is_written; });
  const Position index = written->tile->index();
  // A bit for each GPU that may run the task. Those of a rank are neighbours.
  const Index gpus = job().gpus();
  const Index mask = (gpu < 0 ? (Index{1} << gpus) - 1 : Index{1} << gpu % gpus) << (written->tile->owner() * gpus);
  out_ << fmt::format("task {} {} {} {} {} {} {} {} {} {} {} {} {} {} {}", kernel, task_colour(kernel), priority, mask,
                      step, index.row, index.col, job().task_window() * job().ranks().count(), load.cost.flops,
                      load.touched_bytes, load.cost.launches, time.busy, time.latency,
                      static_cast<int>(job().task_settings().stage), uses.size());
  for (const Use& use : uses) out_ << fmt::format(" {} {}", numbers_.at(use.tile), use.mode);
  out_ << '\n';
}

}  // namespace starla::core
