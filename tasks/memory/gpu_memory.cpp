#include "tasks/memory/gpu_memory.hpp"

#include <algorithm>
#include <utility>

namespace starla::core {

GpuMemory::~GpuMemory() {
  for (const auto& [memory, block] : used_blocks_) free_block(memory);
  for (const auto& [memory, bytes] : workspaces_) free_block(memory);
  for (const auto& [bytes, memory] : spare_blocks_) free_block(memory);
}

Index GpuMemory::within_reach() {
  if (!stand_ins_.empty()) free_spares();
  const std::scoped_lock lock(mutex_);
  return driver_.free_memory() + in_use_ + spare_ + workspace_bytes_;
}

void GpuMemory::set_budget(Index bytes) {
  const std::scoped_lock lock(mutex_);
  budget_ = bytes;
  best_budget_ = std::max(best_budget_, bytes);
  was_refused_ = false;
  stall_.reset();
}

void* GpuMemory::allocate(Index bytes, JobId job) {
  bytes = round_up(bytes, 512);
  const std::scoped_lock lock(mutex_);
  void* memory = nullptr;
  const auto spare = spare_blocks_.lower_bound(bytes);
  const bool may_reuse = spare != spare_blocks_.end() && spare->first < bytes + bytes / 8;
  if (may_reuse && (in_use_ + spare->first <= budget_ || stand_ins_.contains(spare->second))) {
    std::tie(bytes, memory) = *spare;
    spare_ -= bytes;
    spare_blocks_.erase(spare);
  } else {
    if (in_use_ + bytes > budget_) return nullptr;
    while (in_use_ + spare_ + bytes > budget_) free_one_spare(in_use_ + spare_ + bytes - budget_);
    memory = allocate_fresh(bytes);
    if (memory == nullptr) return nullptr;
  }
  book(used_blocks_[memory] = {bytes, accounts_.contains(job) ? job : 0}, 1);
  for (auto& [id, account] : accounts_) account.peak = std::max(account.peak, in_use_ - accounted_ + account.in_use);
  return memory;
}

void GpuMemory::book(const Block& block, Index sign) {
  in_use_ += sign * block.bytes;
  const auto account = accounts_.find(block.job);
  if (account == accounts_.end()) return;
  account->second.in_use += sign * block.bytes;
  accounted_ += sign * block.bytes;
}

void* GpuMemory::allocate_fresh(Index bytes) {
  for (;;) {
    if (void* const memory = driver_.allocate(bytes)) return memory;
    was_refused_ = true;
    if (spare_ == 0) return nullptr;
    free_one_spare(bytes);
  }
}

void GpuMemory::release(void* memory) {
  const std::scoped_lock lock(mutex_);
  const Block block = used_blocks_.extract(memory).mapped();
  book(block, -1);
  spare_ += block.bytes;
  spare_blocks_.emplace(block.bytes, memory);
}

std::byte* GpuMemory::allocate_workspace(Index bytes) {
  const std::scoped_lock lock(mutex_);
  void* const memory = allocate_fresh(bytes);
  if (memory != nullptr) workspace_bytes_ += workspaces_[memory] = bytes;
  return static_cast<std::byte*>(memory);
}

void GpuMemory::release_workspace(std::byte* memory) {
  const std::scoped_lock lock(mutex_);
  const Index bytes = workspaces_.extract(memory).mapped();
  workspace_bytes_ -= bytes;
  spare_ += bytes;
  spare_blocks_.emplace(bytes, memory);
  while (spare_ > 0 && in_use_ + spare_ > budget_) free_one_spare(in_use_ + spare_ - budget_);
}

void GpuMemory::free_spares() {
  const std::scoped_lock lock(mutex_);
  while (spare_ > 0) free_one_spare(0);
}

Index GpuMemory::returnable_bytes() {
  const std::scoped_lock lock(mutex_);
  return driver_.trim ? spare_ : 0;
}

void GpuMemory::trim() {
  free_spares();
  if (driver_.trim) driver_.trim();
}

void GpuMemory::open_account(JobId job) {
  const std::scoped_lock lock(mutex_);
  accounts_[job].peak = in_use_ - accounted_;
}

void GpuMemory::close_account(JobId job) {
  const std::scoped_lock lock(mutex_);
  accounted_ -= accounts_.extract(job).mapped().in_use;
}

Index GpuMemory::take_peak(JobId job) {
  const std::scoped_lock lock(mutex_);
  Account& account = accounts_.at(job);
  return std::exchange(account.peak, in_use_ - accounted_ + account.in_use) + workspace_bytes_;
}

bool GpuMemory::is_starved(Index ended_tasks, bool is_busy, std::chrono::milliseconds patience) {
  const std::scoped_lock lock(mutex_);
  // Under the budget that the job was planned for, a refusal is the ordinary start of an eviction.
  if (!was_refused_ && budget_ >= best_budget_ / 2) return false;
  const auto now = std::chrono::steady_clock::now();
  if (!stall_ || is_busy || stall_->ended_tasks != ended_tasks) stall_ = {ended_tasks, now};
  return now - stall_->since >= patience;
}

void* GpuMemory::adopt(std::shared_ptr<std::byte> stand_in, Index bytes) {
  const std::scoped_lock lock(mutex_);
  void* const memory = stand_in.get();
  stand_ins_[memory] = std::move(stand_in);
  book(used_blocks_[memory] = {bytes, 0}, 1);
  return memory;
}

void GpuMemory::free_one_spare(Index shortfall) {
  auto block = spare_blocks_.lower_bound(shortfall);
  if (block == spare_blocks_.end()) --block;
  free_block(block->second);
  spare_ -= block->first;
  spare_blocks_.erase(block);
}

void GpuMemory::free_block(void* memory) {
  if (stand_ins_.erase(memory) == 0) driver_.release(memory);
}

}  // namespace starla::core
