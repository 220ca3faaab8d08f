#pragma once

#include <atomic>

#include "tasks/starpu/ranks.hpp"
#include "tasks/starpu/tile_buffer.hpp"
#include "tasks/system/machine.hpp"

namespace starla::core {

class Job;

/// Tells StarPU's threads on whose behalf they allocate and move a tile. It lasts until StarPU has let go of the tile.
struct TileUse {
  std::atomic<JobId> job = 0;               ///< the last that has used the tile
  std::atomic<Job*> released_by = nullptr;  ///< waits until the tile's memory is free
  std::atomic<int> landing_node = -1;  ///< the memory node of the GPU that is to receive the tile from another rank
};

/// StarPU asks for ever for memory that the system refuses, so such a tile gets an address with nothing behind it. This
/// throws for such a tile.
void require_memory(const TileBuffer& tile);

/// The memory node into which a GPU-aware MPI is to receive this data now.
int landing_node(DataHandle data);

}  // namespace starla::core
