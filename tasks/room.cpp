#include "tasks/room.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "codelets/base/errors.hpp"
#include "tasks/job.hpp"
#include "tasks/matrix.hpp"
#include "tasks/scopes.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

constexpr Index mebibyte = Index{1} << 20;

Index least_gpu_budget(Footprint footprint) {
  const Capacity& capacity = job().capacity();
  if (capacity.gpus == 0) return 0;
  const Index tiles = capacity.streams * footprint.task_bytes + footprint.shared_bytes + mebibyte / 16;
  Index budget = tiles;
  while (budget < tiles + capacity.streams * stream_workspace(budget)) {
    budget = tiles + capacity.streams * stream_workspace(budget);
  }
  return budget;
}

/// With scratch files, a quarter of the host's budget is for the spilled tiles in use, and a quarter for temporaries.
Index least_host_budget(Footprint footprint) {
  if (!job().host_memory().has_scratch()) return 0;
  return 4 * std::max(std::max<Index>(job().capacity().cpus, 1) * footprint.task_bytes, footprint.shared_bytes);
}

}  // namespace

bool fits(Footprint footprint) {
  const Capacity& capacity = job().capacity();
  return least_gpu_budget(footprint) <= capacity.gpu_memory && least_host_budget(footprint) <= capacity.host_memory;
}

void require_room(Footprint footprint) {
  const auto require = [](const char* kind, Index least, Index budget) {
    if (least <= budget) return;
    throw ResourceError(
        fmt::format("a {} memory budget of {} is too small for this job's tasks; the least that will do is {}", kind,
                    format_bytes(static_cast<double>(budget)), format_bytes(static_cast<double>(least))));
  };
  require("GPU", least_gpu_budget(footprint), job().capacity().gpu_memory);
  require("host", least_host_budget(footprint), job().capacity().host_memory);
}

void require_room_for_temporaries(double bytes, const std::string& purpose) {
  const Capacity& capacity = job().capacity();
  const double beyond_gpus =
      bytes / job().ranks().count() - static_cast<double>(capacity.gpus * capacity.gpu_tile_memory());
  if (beyond_gpus <= 0 || job().graph_log() != nullptr) return;
  job().on_every_rank([&] { job().host_memory().require(beyond_gpus, purpose); });
}

bool is_comfortable_task(Index bytes) { return bytes < Index{2000} * mebibyte && fits({2 * bytes}); }

Index room_on_gpus() { return job().capacity().gpu_tile_memory() * all_gpus() / (all_gpus() > 1 ? 2 : 1); }

Index room_for_temporaries() {
  const Capacity& capacity = job().capacity();
  return capacity.gpus > 0 ? capacity.gpu_tile_memory() : capacity.host_memory / 4;
}

Index affordable_columns(Index most, Index step, Index column_bytes, Index shares) {
  constexpr Index largest_temporary = 1800 * mebibyte;  // a tile has under 2 GiB
  const Index affordable =
      std::min(room_for_temporaries() / shares, largest_temporary) / std::max<Index>(column_bytes, 1);
  return std::max(std::min(most, affordable) / step * step, step);
}

bool leaves_room_to_stream(Footprint footprint, Index workspace) {
  return fits(footprint) && workspace <= (all_gpus() > 0 ? room_for_temporaries() / 5 * 3 : room_for_temporaries());
}

Index all_gpus() { return job().capacity().gpus * job().ranks().count(); }

bool has_full_gpus() { return job().capacity().gpus > 0 && job().capacity().has_all_bodies; }

Index parallel_tasks(Index per_core) {
  if (has_full_gpus()) return all_gpus();
  return per_core * std::max<Index>(job().capacity().cpus, 1) * job().ranks().count();
}

Index stream_workspace(Index gpu_budget) {
  return std::clamp(gpu_budget / 64 / mebibyte, Index{2}, Index{320}) * mebibyte;
}

FootprintOf three_tiles(Shape shape, Index element_bytes) {
  return [=](Index tile) {
    return Footprint{3 * std::min(tile, shape.rows) * std::min(tile, shape.cols) * element_bytes};
  };
}

Index default_tile(Shape shape, Index element_bytes, const FootprintOf& footprint) {
  const Capacity& capacity = job().capacity();
  const Index longest = std::max(shape.rows, shape.cols);
  const Index ranks = job().ranks().count();
  const auto enough_for_cpus = [&](Index tile) {
    return static_cast<double>(longest) / static_cast<double>(tile) >= 4 * std::sqrt(capacity.cpus * ranks);
  };
  const auto leaves_room = [&](Index tile, Index times) {
    return fits({times * footprint(tile).task_bytes, footprint(tile).shared_bytes});
  };
  const Tuning& tuned = tuning();
  Index tile = tuned.tile;
  if (capacity.gpus == 0) {
    while (tile > tuned.least_shared_tile && !enough_for_cpus(tile)) tile /= 2;
  } else if (!capacity.has_all_bodies) {
    while (tile > tuned.least_shared_tile && longest < 6 * tile) tile /= 2;  // the CPUs need tasks too
  } else if (longest > tuned.large_tile_order && element_bytes <= 4) {
    tile = tuned.large_tile;
  } else if (longest > tile && longest <= tuned.half_tile_order && (all_gpus() > 1 || !leaves_room(tile, 4))) {
    tile = ceil_div(tile, 2);
  }
  // A graph streams well only with twice the room that its tasks need.
  while (tile > tuned.least_tile && !leaves_room(tile, 2)) tile /= 2;
  return tile;
}

Index default_block_rows(Index length) {
  const Index workers = parallel_tasks();
  const Index blocks = std::clamp<Index>(length / tuning().vector_block_rows, 1, workers);
  return round_up(ceil_div(std::max<Index>(length, 1), blocks), 64);
}

Index checked_tile(Shape shape, Index element_bytes, Index tile, const FootprintOf& footprint) {
  require_sensible_tiles(shape, tile, element_bytes);
  require_room(footprint(tile));
  return tile;
}

Index square_tiling(Shape shape, Index element_bytes) {
  const FootprintOf footprint = three_tiles(shape, element_bytes);
  const Index tile = default_tile(shape, element_bytes, footprint);
  // Up to three tiles a side, a GPU waits for the chain of tasks more than it gains from overlapping them.
  // From the host, small tiles hide more of the transfers.
  const Index large = tuning().large_tile;
  const Index longest = std::max(shape.rows, shape.cols);
  const bool takes_few =
      GpuOnlyScope::holds() && has_full_gpus() && job().capacity().gpus == 1 && longest > tile && longest <= 3 * large;
  return takes_few && fits({8 * footprint(large).task_bytes}) ? large : tile;
}

Index product_tiling(Shape shape, Index element_bytes, std::optional<Index> given) {
  const FootprintOf footprint = three_tiles(shape, element_bytes);
  const Index width = std::min(shape.rows, shape.cols);
  const Index length = std::max(shape.rows, shape.cols);
  Index tile = square_tiling(shape, element_bytes);
  if (width > 0 && width <= skinny_width && length > 16 * tile) {
    // The lengths are powers of two, so that the tiles of operands of different widths nest.
    const Index workers = parallel_tasks(4);
    const auto suits = [&](Index rows) {
      return rows <= length / workers && rows * width * element_bytes <= tuning().long_tile_bytes &&
             fits({2 * footprint(rows).task_bytes});
    };
    for (Index rows = tuning().long_tile_rows; suits(rows); rows *= 2) tile = rows;
  }
  return checked_tile(shape, element_bytes, given.value_or(tile), footprint);
}

}  // namespace starla::core
