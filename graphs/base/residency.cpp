#include "graphs/base/residency.hpp"

#include <algorithm>

#include "tasks/room.hpp"
#include "tasks/runtime.hpp"

namespace starla::core {

void Residency::choose(std::vector<Position> tiles, Index bytes, Index workspace) {
  const Capacity& capacity = runtime().capacity();
  const Index devices = all_gpus();
  const Index room = (capacity.gpu_tile_memory() - workspace * 108 / 100) * devices;
  streaming_ = streaming_ && devices > 0 && bytes > room;
  if (!streaming_) return;

  const Index in_flight = std::clamp<Index>(room / devices / tile_bytes_ / 2, 2, 8) * tile_bytes_;
  runtime().set_eviction_window(in_flight);
  // The tile that waits for the window has been fetched too.
  const Index count =
      std::clamp<Index>((room - (in_flight + tile_bytes_) * devices) / tile_bytes_, 0, std::ssize(tiles));
  kept_.clear();
  const auto keep_first = [&](Index total, auto key) {
    std::stable_sort(tiles.begin(), tiles.end(), [&](Position a, Position b) { return key(a) < key(b); });
    for (auto tile = tiles.begin(); std::ssize(kept_) < total; ++tile) kept_.insert({tile->row, tile->col});
  };
  // Top rows are in the next panels, and the trailing corner lives longest. Half of each moves the fewest bytes.
  keep_first(count / 2, [](Position tile) { return tile.row; });
  keep_first(count, [](Position tile) { return -std::min(tile.row, tile.col); });
}

}  // namespace starla::core
