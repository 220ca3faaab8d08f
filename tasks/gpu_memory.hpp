// One GPU's budget for tiles. Freed blocks are kept for reuse, because cudaFree waits for the whole device.
#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "codelets/support/scalar.hpp"

namespace starla::core {

class GpuMemory {
 public:
  GpuMemory(int device, Index budget) : device_(device), budget_(budget) {}
  GpuMemory(const GpuMemory&) = delete;
  GpuMemory& operator=(const GpuMemory&) = delete;
  ~GpuMemory();

  /// Null when the budget is spent, upon which StarPU evicts a tile and asks again.
  void* allocate(Index bytes);
  void release(void* memory);
  /// Workspaces are beside the budget, which leaves room for them.
  std::byte* replace_workspace(int worker, Index bytes);
  /// The most bytes in use since the last call, workspaces included.
  Index take_peak();

 private:
  void free_one_spare(Index shortfall);

  std::mutex mutex_;
  int device_;
  Index budget_, in_use_ = 0, spare_ = 0, peak_ = 0, workspace_bytes_ = 0;
  std::map<int, std::pair<void*, Index>> workspaces_;
  std::unordered_map<void*, Index> used_blocks_;
  std::multimap<Index, void*> spare_blocks_;
};

}  // namespace starla::core
