// Pinned host memory for the tiles that pass between a rank's GPUs and other ranks.
//
// A GPU copies to and from pageable memory at a fraction of the speed, and its driver's thread waits meanwhile. Pinning
// takes longer than such a copy, so the pool pins large chunks and keeps them.
#pragma once

#include <list>

#include "tasks/memory/host_memory.hpp"

namespace starla::core {

class PinnedPool {
 public:
  /// The chunks count towards the budget of `host`. `gpus` are CUDA's numbers of the rank's GPUs.
  PinnedPool(HostMemory& host, std::vector<int> gpus, NumaNodes nodes)
      : host_(host), gpus_(std::move(gpus)), nodes_(nodes) {}

  /// Gives null for a small block, and if the pool would have to grow where half of the budget is spent.
  void* allocate(Index bytes);
  /// Tells whether the block was one of this pool's.
  bool release(void* memory, Index bytes);
  /// Frees the chunks that hold no block, and tells whether there were any.
  bool trim();

 private:
  struct Chunk {
    std::shared_ptr<std::byte> memory;
    Index bytes, blocks = 0;
    FreeRanges free = {};
  };

  bool grow(Index least);

  HostMemory& host_;
  std::vector<int> gpus_;
  NumaNodes nodes_;
  std::mutex mutex_;
  std::list<Chunk> chunks_;
  bool can_pin_ = true;
};

}  // namespace starla::core
