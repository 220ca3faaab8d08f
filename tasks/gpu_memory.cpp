#include "tasks/gpu_memory.hpp"

#include <algorithm>
#include <utility>

#include "codelets/support/errors.hpp"
#include "codelets/support/gpu_driver.hpp"

namespace starla::core {

GpuMemory::~GpuMemory() {
  for (const auto& [memory, bytes] : used_blocks_) gpu_driver::release(device_, memory);
  for (const auto& [worker, workspace] : workspaces_) gpu_driver::release(device_, workspace.first);
  for (const auto& [bytes, memory] : spare_blocks_) gpu_driver::release(device_, memory);
}

void* GpuMemory::allocate(Index bytes) {
  bytes = round_up(bytes, 512);
  const std::scoped_lock lock(mutex_);
  void* memory = nullptr;
  const auto spare = spare_blocks_.lower_bound(bytes);
  if (spare != spare_blocks_.end() && spare->first < bytes + bytes / 8) {
    std::tie(bytes, memory) = *spare;
    spare_ -= bytes;
    spare_blocks_.erase(spare);
  } else {
    if (in_use_ + bytes > budget_) return nullptr;
    while (in_use_ + spare_ + bytes > budget_) free_one_spare(in_use_ + spare_ + bytes - budget_);
    while ((memory = gpu_driver::allocate(device_, bytes)) == nullptr) {  // another program may have taken some
      if (spare_ == 0) return nullptr;
      free_one_spare(bytes);
    }
  }
  used_blocks_[memory] = bytes;
  in_use_ += bytes;
  peak_ = std::max(peak_, in_use_);
  return memory;
}

void GpuMemory::release(void* memory) {
  const std::scoped_lock lock(mutex_);
  const Index bytes = used_blocks_.extract(memory).mapped();
  in_use_ -= bytes;
  spare_ += bytes;
  spare_blocks_.emplace(bytes, memory);
}

std::byte* GpuMemory::replace_workspace(int worker, Index bytes) {
  const std::scoped_lock lock(mutex_);
  void* const memory = gpu_driver::allocate(device_, bytes);
  if (memory == nullptr) throw ResourceError("the GPU has no memory left for a workspace");
  const auto [old, old_bytes] = std::exchange(workspaces_[worker], {memory, bytes});
  if (old != nullptr) gpu_driver::release(device_, old);
  workspace_bytes_ += bytes - old_bytes;
  return static_cast<std::byte*>(memory);
}

Index GpuMemory::take_peak() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(peak_, in_use_) + workspace_bytes_;
}

void GpuMemory::free_one_spare(Index shortfall) {
  auto block = spare_blocks_.lower_bound(shortfall);
  if (block == spare_blocks_.end()) --block;
  gpu_driver::release(device_, block->second);
  spare_ -= block->first;
  spare_blocks_.erase(block);
}

}  // namespace starla::core
