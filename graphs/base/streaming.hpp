#pragma once

#include <algorithm>

#include "tasks/matrix.hpp"
#include "tasks/room.hpp"
#include "tasks/runtime.hpp"

namespace starla::core {

/// The memory for tiles on all GPUs of all ranks. Several of them keep half for copies of each other's tiles.
inline Index room_on_gpus() {
  const Index devices = all_gpus();
  return runtime().capacity().gpu_tile_memory() * devices / (devices > 1 ? 2 : 1);
}

/// What a graph's temporaries may take on one GPU, or without one on the host.
inline Index room_for_temporaries() {
  const Capacity& capacity = runtime().capacity();
  return capacity.gpus > 0 ? capacity.gpu_tile_memory() : capacity.host_memory / 4;
}

/// The most columns, in whole steps and at least one, of a temporary that takes one of so many shares of that room.
inline Index affordable_columns(Index most, Index step, Index column_bytes, Index shares) {
  constexpr Index largest_temporary = Index{1800} << 20;  // a tile has under 2 GiB
  const Index affordable =
      std::min(room_for_temporaries() / shares, largest_temporary) / std::max<Index>(column_bytes, 1);
  return std::max(std::min(most, affordable) / step * step, step);
}

/// A temporary that may cross the bus many times. A large one gets pinned memory, which is several times as fast.
template <class T> Tile<T> temporary_tile(Shape shape, Placement placement, bool is_streamed) {
  constexpr Index least_pinned = Index{8} << 20;
  // Ranks would have to wait for each other to agree that there is room.
  if (!is_streamed || all_gpus() == 0 || runtime().ranks().count() > 1 ||
      shape.size() * Index{sizeof(T)} < least_pinned)
    return {shape, placement};
  Tile<T> tile(allocate_tiles({{{}, shape, sizeof(T), placement}})[0]);
  tile.discard();
  return tile;
}

/// Whether a stage can run, and with its `workspace` still leaves room for the tiles that stream past it.
inline bool leaves_room_to_stream(Footprint footprint, Index workspace) {
  return fits(footprint) && workspace <= (all_gpus() > 0 ? room_for_temporaries() / 5 * 3 : room_for_temporaries());
}

/// For graphs that leave eviction to StarPU: when their data exceeds the GPUs' budgets, only as many
/// tasks are submitted ahead as have room for their tiles. Tells whether that is so.
inline bool stream_if_larger_than_gpu(Index bytes, Index tile_bytes) {
  const Capacity& capacity = runtime().capacity();
  if (capacity.gpus == 0 || bytes <= room_on_gpus() || tile_bytes == 0) return false;
  runtime().narrow_task_window(capacity.gpus * std::clamp<Index>(capacity.gpu_tile_memory() / tile_bytes / 2, 4, 64));
  return true;
}

}  // namespace starla::core
