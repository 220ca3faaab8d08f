#pragma once

#include "codelets/band/chase_blocks.hpp"
#include "graphs/band/chase_plan.hpp"
#include "graphs/base/blocks.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {

/// The product Q of the reflectors that the chase made on one side, kept in bundles of sweeps.
template <class T> class ChaseReflectors {
 public:
  explicit ChaseReflectors(const ChasePlan& plan)
      : plan_(plan), cache_(TileCache::as_planned(plan.streams_reflectors)) {}

  /// Stores the reflectors of the next sweeps, laid out as ChaseBlocks::record describes.
  void add(const Tile<T>& record);
  /// X := Q·X for panels of the plan's height, whose rows beyond the order are zeros. With `is_last`, each bundle on a
  /// GPU is dropped after its use.
  void apply(const std::vector<Tile<T>>& panels, bool is_last);

 private:
  ChaseBlocks bundle(Index k) const;
  /// Calls apply(a bundle's number, its record), from the last bundle to the first.
  template <class F> void for_each_record(bool is_last, F apply);
  /// Calls apply(bundle, its record, a tile of shape `storage` for its blocks) likewise, for
  /// each rank or GPU that owns a panel.
  template <class Entry, class F>
  void for_each_bundle(const std::vector<Tile<T>>& panels, Shape storage, bool is_last, F apply);
  void apply_as_recorded(const std::vector<Tile<T>>& panels, bool is_last);
  void apply_in_diamonds(const std::vector<Tile<T>>& panels, bool is_last);
  void apply_in_blocks(const std::vector<Tile<T>>& panels, bool is_last);

  ChasePlan plan_;
  TileCache cache_;
  std::vector<Tile<T>> records_;
  Index sweeps_ = 0;
};

}  // namespace starla::core
