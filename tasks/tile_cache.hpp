// The one mechanism by which graphs stream tiles through GPUs that cannot hold them all.
//
// Left to itself, StarPU prefetches for every submitted task and evicts the least recently used tile, which in a sweep
// is the one needed next. So a graph tells a TileCache which tiles it uses, and when it needs each of them again. If
// they all fit, the cache does nothing.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "tasks/job.hpp"
#include "tasks/matrix.hpp"
#include "tasks/room.hpp"

namespace starla::core {

/// When a graph needs a tile again, and what a cache that streams does with the tile until then.
enum class NextUse {
  later,       ///< after other tiles: it is written back, and is the first to go when a GPU needs room
  next_sweep,  ///< after all other tiles: it leaves the GPUs at once, unless the cache keeps it
  next_stage,  ///< after all sweeps: it leaves the GPUs at once
};

/// One of several passes over the same tiles.
struct Sweep {
  std::vector<const Handle*> tiles = {};  ///< in the order in which they are worth keeping
  Index tile_bytes = 0;                   ///< of the largest tile
  Index workspace = 0;                    ///< the bytes of temporaries that each GPU needs beside the tiles
  Index other_bytes = 0;                  ///< of further tiles, which stream if they do not fit beside these
  Index most_leaving = 8;                 ///< how many tiles may be on their way off a GPU at a time
  Index gpus = all_gpus();                ///< how many GPUs hold the tiles
};

class TileCache {
 public:
  /// For a graph that passes over tiles of `bytes` in all, of which the largest has `tile_bytes`. If they do not fit
  /// the GPUs, only as many tasks are submitted ahead as have room for their tiles, until the next wait().
  TileCache(Index bytes, Index tile_bytes);
  template <class T> explicit TileCache(const Matrix<T>& a) : TileCache(a.bytes(), a.tile_bytes()) {}
  /// For a graph whose plan has decided whether it streams.
  static TileCache as_planned(bool streams) { return TileCache(streams); }
  /// For a graph that announces each of its sweeps with begin_sweep().
  static TileCache for_sweeps() { return TileCache(true); }

  /// Until the next wait(), lets only so many tasks be unfinished. That bounds the memory of their temporaries, and
  /// keeps the prefetches for later tasks from evicting what is needed next.
  static void limit_tasks_ahead(Index tasks);

  bool streams() const { return streams_; }

  /// Chooses the tiles that stay on the GPUs. Once a sweep fits, the cache streams no more.
  void begin_sweep(const Sweep& sweep);
  template <class T> bool keeps(const Tile<T>& tile) const { return !streams_ || kept_.contains(&tile.handle()); }

  /// How many tiles may stay on the GPUs as a group, while the others stream past them.
  Index group_tiles() const;
  /// How many tile rows or columns, of length(0), length(1), ... tiles, make a group: from 1 to `most`.
  Index lines_in_group(Index most, const std::function<Index(Index)>& length) const;

  /// Starts the transfer of a tile before a task asks for it, if there is room for all tiles.
  template <class T> void prefetch(const Tile<T>& tile, Index priority) const {
    if (!streams_) tile.handle().prefetch(priority);
  }
  /// Tells that the tasks submitted so far are the last to use the tile until `next`.
  template <class T> void release(const Tile<T>& tile, NextUse next) const { release(tile.handle(), next); }
  /// If tiles stream, waits for the tasks submitted so far, since the next ones need the memory of their temporaries.
  void wait_for_room() const {
    if (streams_) job().catch_up();
  }

  /// A temporary that will be released like the other tiles. If they stream, a large one gets pinned host memory.
  template <class T> Tile<T> temporary(Shape shape, Placement placement) const {
    if (!is_worth_pinning(shape.size() * Index{sizeof(T)})) return {shape, placement};
    Tile<T> tile(allocate_tiles({{{}, shape, sizeof(T), placement}})[0]);
    tile.discard();
    return tile;
  }

 private:
  explicit TileCache(bool streams) : streams_(streams && all_gpus() > 0) {}
  void release(const Handle& tile, NextUse next) const;
  bool is_worth_pinning(Index bytes) const;

  bool streams_;
  Index tile_bytes_ = 1;
  std::set<const Handle*> kept_;
};

}  // namespace starla::core
