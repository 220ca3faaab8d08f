#include "tasks/graph_log.hpp"

#include <fmt/format.h>
#include <starpu.h>

#include <algorithm>

#include "tasks/job.hpp"
#include "tasks/starpu/trace.hpp"

namespace starla::core {

void GraphLog::declare(const Handle& tile) {
  numbers_[&tile] = tiles_++;
  out_ << fmt::format("tile {}\n", tile.layout().bytes());
}

void GraphLog::note(const char* event, const Handle& tile) {
  has_evictions_ = has_evictions_ || event == std::string_view("evict");
  out_ << event << ' ' << numbers_.at(&tile) << '\n';
}

void GraphLog::task(const char* kernel, Index priority, int gpu, Index step, const Load& load,
                    std::span<const Use> uses) {
  constexpr Index most_tasks = 1'000'000;
  if (++tasks_ > most_tasks)
    throw std::invalid_argument(fmt::format("a simulation takes at most {} tasks; choose larger tiles", most_tasks));
  const KernelTime time = timing_(kernel, load);
  const auto written = std::ranges::find_if(uses, [](const Use& use) { return use.mode != STARPU_R; });
  const Position index = written == uses.end() ? Position{} : written->tile->index();
  out_ << fmt::format("task {} {} {} {} {} {} {} {} {} {} {} {} {} {}", kernel, task_colour(kernel), priority, gpu,
                      step, index.row, index.col, job().task_window(), load.cost.flops, load.touched_bytes,
                      load.cost.launches, time.busy, time.latency, uses.size());
  for (const Use& use : uses) out_ << fmt::format(" {} {}", numbers_.at(use.tile), use.mode);
  out_ << '\n';
}

}  // namespace starla::core
