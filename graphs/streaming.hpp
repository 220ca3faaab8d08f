#pragma once

#include <algorithm>

#include "tasks/runtime.hpp"

namespace starla::core {

/// For graphs that leave eviction to StarPU: when their data exceeds the GPU's budget, only as many
/// tasks are submitted ahead as have room for their tiles. Tells whether that is so.
inline bool stream_if_larger_than_gpu(Index bytes, Index tile_bytes) {
  const Capacity& capacity = runtime().capacity();
  if (capacity.gpus == 0 || bytes <= capacity.gpu_tile_memory() || tile_bytes == 0) return false;
  runtime().narrow_task_window(std::clamp<Index>(capacity.gpu_tile_memory() / tile_bytes / 2, 4, 64));
  return true;
}

}  // namespace starla::core
