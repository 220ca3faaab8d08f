#include "tasks/tile_cache.hpp"

#include <algorithm>

#include "tasks/tuning.hpp"

namespace starla::core {

TileCache::TileCache(Index bytes, Index tile_bytes)
    : streams_(all_gpus() > 0 && bytes > room_on_gpus() && tile_bytes > 0), tile_bytes_(tile_bytes) {
  if (!streams_) return;
  const Capacity& capacity = job().capacity();
  constexpr Index least_tasks = 4;  // with fewer, transfers would not overlap tasks
  const Index with_room = std::max(capacity.gpu_tile_memory() / tile_bytes / 2, least_tasks);
  limit_tasks_ahead(capacity.gpus * std::min(with_room, tuning().streamed_tasks_ahead));
}

void TileCache::limit_tasks_ahead(Index tasks) { job().narrow_task_window(tasks); }

void TileCache::begin_sweep(const Sweep& sweep) {
  const Index room = job().capacity().gpu_tile_memory() - sweep.workspace;
  Index bytes = sweep.other_bytes;
  for (const Handle* tile : sweep.tiles) bytes += tile->layout().bytes();
  streams_ = streams_ && bytes > room * sweep.gpus && sweep.tile_bytes > 0;
  if (!streams_) return;

  tile_bytes_ = sweep.tile_bytes;
  const Index leaving = std::clamp<Index>(room / tile_bytes_ / 2, 2, sweep.most_leaving);
  job().set_eviction_window(leaving * tile_bytes_);
  // One more tile is on the GPU while it waits for its turn to leave.
  Index spare = (room - (leaving + 1) * tile_bytes_) * sweep.gpus;
  kept_.clear();
  for (const Handle* tile : sweep.tiles) {
    spare -= tile->layout().bytes();
    if (spare < 0) break;
    kept_.insert(tile);
  }
}

// The last quarter of the room is for the tiles that stream.
Index TileCache::group_tiles() const { return room_on_gpus() / tile_bytes_ * 3 / 4; }

Index TileCache::lines_in_group(Index most, const std::function<Index(Index)>& length) const {
  Index spare = group_tiles() - length(0);
  Index lines = 1;
  while (lines < most && (spare -= length(lines)) >= 0) ++lines;
  return lines;
}

void TileCache::release(const Handle& tile, NextUse next) const {
  if (!streams_) return;
  if (next == NextUse::later)
    tile.demote();
  else if (next == NextUse::next_stage || !kept_.contains(&tile))
    tile.evict();
}

// Several ranks would have to wait for each other to agree that there is room.
bool TileCache::is_worth_pinning(Index bytes) const {
  return streams_ && job().ranks().count() == 1 && bytes >= tuning().least_pinned_temporary;
}

}  // namespace starla::core
