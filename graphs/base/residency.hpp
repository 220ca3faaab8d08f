#pragma once

#include <set>
#include <utility>
#include <vector>

#include "codelets/base/view.hpp"

namespace starla::core {

/// Chooses the tiles that stay on the GPU from sweep to sweep. The rest is evicted after each use:
/// left to itself, StarPU would evict the least recently used tile, which in a sweep is the next one.
class Residency {
 public:
  explicit Residency(Index tile_bytes) : tile_bytes_(tile_bytes) {}

  /// Chooses among `tiles`, which take `bytes`, when `workspace` bytes are needed beside them.
  void choose(std::vector<Position> tiles, Index bytes, Index workspace);
  /// Once all tiles fit, nothing moves any more.
  bool is_streaming() const { return streaming_; }
  bool keeps(Position tile) const { return !streaming_ || kept_.contains({tile.row, tile.col}); }

 private:
  Index tile_bytes_;
  bool streaming_ = true;
  std::set<std::pair<Index, Index>> kept_;
};

}  // namespace starla::core
