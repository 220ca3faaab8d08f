// One GPU's pool and budget. Freed blocks are kept for reuse, because cudaFree waits for the whole device.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "tasks/system/machine.hpp"

namespace starla::core {

class GpuMemory {
 public:
  struct Driver {
    std::function<Index()> free_memory;
    std::function<void*(Index bytes)> allocate;  ///< gives null when the device is full
    std::function<void(void*)> release;
    /// Only a driver that has a pool of its own has this. It frees what that pool has kept of the released blocks.
    std::function<void()> trim = {};
  };

  explicit GpuMemory(Driver driver) : driver_(std::move(driver)) {}
  GpuMemory(const GpuMemory&) = delete;
  GpuMemory& operator=(const GpuMemory&) = delete;
  ~GpuMemory();

  /// What the pool holds, and what the device has free.
  Index within_reach();
  /// For tiles. Workspaces are beside it.
  void set_budget(Index bytes);

  /// Null when the budget or the device is spent, upon which StarPU evicts a tile and asks again.
  void* allocate(Index bytes, JobId job);
  void release(void* memory);
  /// Null when the device is full.
  std::byte* allocate_workspace(Index bytes);
  void release_workspace(std::byte* memory);
  /// Returns the spare blocks to the driver.
  void free_spares();
  /// The bytes of the spare blocks, if the driver can take them back without waiting for the device, and otherwise 0.
  Index returnable_bytes();
  /// Returns the spare blocks, and has the driver free them for other processes too.
  void trim();

  /// While a job has an account, its blocks do not count towards the peaks of other jobs.
  void open_account(JobId job);
  void close_account(JobId job);
  /// The most bytes in use since the job's last call of this, workspaces included.
  Index take_peak(JobId job);

  /// StarPU asks for ever. Told of each refusal with the tasks that have ended and whether any is running, this says
  /// whether the memory has gone to someone else, and nothing has moved for `patience`.
  bool is_starved(Index ended_tasks, bool is_busy, std::chrono::milliseconds patience);
  /// Lends host memory as if it were the GPU's, so that a failed graph can run to its end.
  void* adopt(std::shared_ptr<std::byte> stand_in, Index bytes);

 private:
  struct Stall {
    Index ended_tasks;
    std::chrono::steady_clock::time_point since;
  };

  struct Block {
    Index bytes;
    JobId job;
  };
  struct Account {
    Index in_use = 0, peak = 0;
  };

  void book(const Block& block, Index sign);
  void* allocate_fresh(Index bytes);
  void free_one_spare(Index shortfall);
  void free_block(void* memory);

  std::mutex mutex_;
  Driver driver_;
  Index budget_ = 0, best_budget_ = 0, in_use_ = 0, spare_ = 0, workspace_bytes_ = 0;
  std::map<JobId, Account> accounts_;
  Index accounted_ = 0;       ///< the bytes in all open accounts
  bool was_refused_ = false;  ///< by the device, since the budget was set
  std::optional<Stall> stall_;
  std::map<void*, Index> workspaces_;
  std::unordered_map<void*, Block> used_blocks_;
  std::multimap<Index, void*> spare_blocks_;
  std::map<void*, std::shared_ptr<std::byte>> stand_ins_;
};

}  // namespace starla::core
