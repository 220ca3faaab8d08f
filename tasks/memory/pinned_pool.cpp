#include "tasks/memory/pinned_pool.hpp"

#include "codelets/backend/gpu_driver.hpp"

namespace starla::core {
namespace {

Index block_bytes(Index bytes) { return round_up(bytes, 4096); }

}  // namespace

void* PinnedPool::allocate(Index bytes) {
  if (bytes < least_pinned_bytes) return nullptr;
  const std::scoped_lock lock(mutex_);
  do {
    for (Chunk& chunk : chunks_) {
      std::byte* const block = chunk.free.take(block_bytes(bytes));
      if (block == nullptr) continue;
      ++chunk.blocks;
      return block;
    }
  } while (grow(block_bytes(bytes)));
  return nullptr;
}

bool PinnedPool::grow(Index least) {
  // The chunks double, so a small job pins little, and a large one seldom stops to pin more.
  constexpr Index smallest_chunk = Index{1} << 22, largest_chunk = Index{1} << 28;
  const Index usual = std::min(chunks_.empty() ? smallest_chunk : 2 * chunks_.back().bytes, largest_chunk);
  const Index bytes = std::max(std::min(usual, host_.budget() / 32) / least, Index{1}) * least;
  if (!can_pin_ || host_.used() + bytes > host_.budget() / 2) return false;
  // Any of StarPU's threads may come here. One that drives no GPU would make a context on device 0.
  if (std::ranges::find(gpus_, gpu_driver::current_device()) == gpus_.end()) gpu_driver::make_current(gpus_.front());
  HostMemory::Slab slab = host_.map_ram(bytes, true, nodes_);
  can_pin_ = slab.is_pinned;
  if (!can_pin_) return false;
  Chunk& chunk = chunks_.emplace_back(Chunk{std::move(slab.memory), bytes});
  chunk.free.add(chunk.memory.get(), bytes);
  return true;
}

bool PinnedPool::release(void* memory, Index bytes) {
  auto* const block = static_cast<std::byte*>(memory);
  const std::scoped_lock lock(mutex_);
  const auto owner = std::ranges::find_if(chunks_, [&](const Chunk& chunk) {
    return std::less_equal()(chunk.memory.get(), block) && std::less()(block, chunk.memory.get() + chunk.bytes);
  });
  if (owner == chunks_.end()) return false;
  owner->free.add(block, block_bytes(bytes));
  --owner->blocks;
  return true;
}

bool PinnedPool::trim() {
  const std::scoped_lock lock(mutex_);
  return chunks_.remove_if([](const Chunk& chunk) { return chunk.blocks == 0; }) > 0;
}

}  // namespace starla::core
