#pragma once

#include <algorithm>

#include "tasks/room.hpp"
#include "tasks/runtime.hpp"

namespace starla::core {

/// The memory for tiles on all GPUs of all ranks. Several of them keep half for copies of each other's tiles.
inline Index room_on_gpus() {
  const Index devices = all_gpus();
  return runtime().capacity().gpu_tile_memory() * devices / (devices > 1 ? 2 : 1);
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
