#include "tasks/room.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "codelets/base/errors.hpp"
#include "tasks/confinement.hpp"
#include "tasks/matrix.hpp"
#include "tasks/runtime.hpp"

namespace starla::core {
namespace {

constexpr Index mebibyte = Index{1} << 20;

Index least_gpu_budget(Footprint footprint) {
  const Capacity& capacity = runtime().capacity();
  if (capacity.gpus == 0) return 0;
  const Index tiles = capacity.streams * footprint.task_bytes + footprint.shared_bytes + mebibyte / 16;
  Index budget = tiles;
  while (budget < tiles + capacity.streams * stream_workspace(budget)) {
    budget = tiles + capacity.streams * stream_workspace(budget);
  }
  return budget;
}

/// Spilled tiles in use get a quarter of the budget, and so do temporaries.
Index least_host_budget(Footprint footprint) {
  if (!runtime().host_memory().has_scratch()) return 0;
  return 4 * std::max(std::max<Index>(runtime().capacity().cpus, 1) * footprint.task_bytes, footprint.shared_bytes);
}

}  // namespace

bool fits(Footprint footprint) {
  const Capacity& capacity = runtime().capacity();
  return least_gpu_budget(footprint) <= capacity.gpu_memory && least_host_budget(footprint) <= capacity.host_memory;
}

void require_room(Footprint footprint) {
  const auto require = [](const char* kind, Index least, Index budget) {
    if (least <= budget) return;
    throw ResourceError(
        fmt::format("a {} memory budget of {} is too small for this job's tasks; the least that will do is {}", kind,
                    format_bytes(static_cast<double>(budget)), format_bytes(static_cast<double>(least))));
  };
  require("GPU", least_gpu_budget(footprint), runtime().capacity().gpu_memory);
  require("host", least_host_budget(footprint), runtime().capacity().host_memory);
}

void require_room_for_temporaries(double bytes, const std::string& purpose) {
  const Capacity& capacity = runtime().capacity();
  const double beyond_gpus =
      bytes / runtime().ranks().count() - static_cast<double>(capacity.gpus * capacity.gpu_tile_memory());
  if (beyond_gpus <= 0 || runtime().graph_log() != nullptr) return;
  runtime().on_every_rank([&] { runtime().host_memory().require(beyond_gpus, purpose); });
}

bool is_comfortable_task(Index bytes) { return bytes < Index{2000} * mebibyte && fits({2 * bytes}); }

Index all_gpus() { return runtime().capacity().gpus * runtime().ranks().count(); }

bool has_full_gpus() { return runtime().capacity().gpus > 0 && runtime().capacity().has_all_bodies; }

Index parallel_tasks(Index per_core) {
  if (has_full_gpus()) return all_gpus();
  return per_core * std::max<Index>(runtime().capacity().cpus, 1) * runtime().ranks().count();
}

Index stream_workspace(Index gpu_budget) {
  return std::clamp(gpu_budget / 64 / mebibyte, Index{2}, Index{160}) * mebibyte;
}

FootprintOf three_tiles(Shape shape, Index element_bytes) {
  return [=](Index tile) {
    return Footprint{3 * std::min(tile, shape.rows) * std::min(tile, shape.cols) * element_bytes};
  };
}

Index default_tile(Shape shape, Index element_bytes, const FootprintOf& footprint) {
  const Capacity& capacity = runtime().capacity();
  const Index longest = std::max(shape.rows, shape.cols);
  const Index ranks = runtime().ranks().count();
  const auto enough_for_cpus = [&](Index tile) {
    return static_cast<double>(longest) / static_cast<double>(tile) >= 4 * std::sqrt(capacity.cpus * ranks);
  };
  const auto leaves_room = [&](Index tile, Index times) {
    return fits({times * footprint(tile).task_bytes, footprint(tile).shared_bytes});
  };
  Index tile = 2048;
  if (capacity.gpus == 0) {
    tile = 768;  // columns a power of two apart would collide in the caches
    while (tile > 192 && !enough_for_cpus(tile)) tile /= 2;
  } else if (!capacity.has_all_bodies) {
    while (tile > 256 && longest < 6 * tile) tile /= 2;  // the CPUs need tasks too
  } else if (longest > 24576 && element_bytes <= 4) {
    tile = 4096;  // tensor cores finish smaller ones too soon
  } else if (longest > 2048 && longest <= 12288 && (capacity.gpus * ranks > 1 || !leaves_room(tile, 4))) {
    tile = 1024;  // a few large ones would neither feed several GPUs nor stream well
  }
  // Streaming needs room well beyond the least.
  while (tile > 64 && !leaves_room(tile, 2)) tile /= 2;
  return tile;
}

Index default_block_rows(Index length) {
  const Index workers = parallel_tasks();
  const Index blocks = std::clamp<Index>(length >> (has_full_gpus() ? 18 : 13), 1, workers);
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
  constexpr Index large = 4096;
  const Index longest = std::max(shape.rows, shape.cols);
  const bool takes_few =
      Residence::holds() && has_full_gpus() && runtime().capacity().gpus == 1 && longest > tile && longest <= 3 * large;
  return takes_few && fits({8 * footprint(large).task_bytes}) ? large : tile;
}

Index product_tiling(Shape shape, Index element_bytes, std::optional<Index> given) {
  const FootprintOf footprint = three_tiles(shape, element_bytes);
  const Index width = std::min(shape.rows, shape.cols);
  const Index length = std::max(shape.rows, shape.cols);
  Index tile = square_tiling(shape, element_bytes);
  if (width > 0 && width <= skinny_width && length > 16 * tile) {
    // Powers of two, so that the tiles of operands of different widths nest.
    const Index workers = parallel_tasks(4);
    const Index most_bytes = (has_full_gpus() ? 1024 : 16) * mebibyte;
    const auto suits = [&](Index rows) {
      return rows <= length / workers && rows * width * element_bytes <= most_bytes &&
             fits({2 * footprint(rows).task_bytes});
    };
    for (Index rows = 4096; suits(rows); rows *= 2) tile = rows;
  }
  return checked_tile(shape, element_bytes, given.value_or(tile), footprint);
}

}  // namespace starla::core
