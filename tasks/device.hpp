// One GPU of the runtime, with its streams, its workspaces and its budget.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>

#include "codelets/opencl/opencl.hpp"
#include "tasks/lane.hpp"
#include "tasks/memory/gpu_memory.hpp"
#include "tasks/memory/gpu_pool.hpp"
#include "tasks/starpu/driver_thread.hpp"
#include "tasks/starpu/workers.hpp"
#include "tasks/system/wiring.hpp"

namespace starla::core {

class Device {
 public:
  /// The most that a job may take of the GPU, and how many ranks share it.
  struct Limit {
    Index bytes = 0, sharers = 1;
  };

  /// Where the GPU sits in its node.
  struct Site {
    std::optional<int> numa_node;
    std::vector<int> threads;          ///< to which its workers keep; none leaves them free
    double peer_bandwidth = INFINITY;  ///< the least to another GPU of this rank
    bool is_reached_by_mpi = false;    ///< whether messages go to and from its memory directly

    NumaNodes numa_nodes() const { return numa_node ? NumaNodes{1} << *numa_node : 0; }
  };

  /// `place` counts the GPUs of this rank, and `node` is StarPU's memory node. This does not touch the GPU yet.
  Device(int place, unsigned node, const GpuProperties& properties, Limit limit, Site site);

  int place() const { return place_; }
  unsigned node() const { return node_; }
  const GpuProperties& properties() const { return properties_; }
  const Site& site() const { return site_; }
  /// How many tasks may hold their operands at a time.
  Index streams() const;

  /// Makes the pool, the handles and the workspaces. With a gate it also starts the workers, which StarPU has not done.
  void open(Gate* gate);
  bool is_open() const { return is_open_; }
  /// These two come before and after StarPU stops.
  void stop_workers();
  void close();
  /// Lets another open GPU copy tiles to and from this one directly.
  void open_to(const Device& peer) const;

  /// A job is on the GPU from enter() to leave(). It gets one stream as its own, which enter() returns.
  int enter(JobId job);
  void leave(JobId job, int stream);
  /// Other programs, and other libraries in this one, take and free GPU memory between jobs. This does nothing while a
  /// job is on the GPU, since that job has planned for the present budget.
  void review_budget();
  Index budget() const { return budget_; }
  /// The part of the budget that the streams hold.
  Index workspace_bytes() const { return streams() * std::max(full_workspace(), workspace_.load()); }
  /// The streams start with workspaces that are enough for vectors. A job that is on the GPU calls this for those that
  /// the budget plans for. `drain` waits for that job's tasks.
  void use_full_workspaces(const std::function<void()>& drain);
  /// Lets the rest of the process allocate the memory that jobs have finished with, if there is much of it.
  void return_spares();
  /// Frees all that is kept for the next job, for other processes too. No job may be on the GPU.
  void trim();

  /// Adds the workers that may run a task in this lane, for a job with this stream as its own.
  void add_workers(WorkerSet& workers, Lane lane, int own_stream) const;
  int first_worker() const { return streams_.front().worker; }
  /// Tasks from now on wait for what the caller has queued on this stream of its own.
  void follow(CUstream_st* stream) const;

  GpuMemory& memory() { return *memory_; }
  /// Only the worker itself calls these, before each task.
  Gpu& cuda_of(int worker);
  Opencl& opencl_of_worker();
  Opencl& opencl() { return *opencl_; }

 private:
  struct Stream {
    int worker = 0;
    std::shared_ptr<Gpu> cuda;
    CUstream_st* handle = nullptr;
    std::atomic<int> owners = 0;  ///< the jobs that have it as their own
    std::byte* workspace = nullptr;
    Index workspace_bytes = 0;
    std::atomic<bool> has_new_workspace = false;  ///< which its worker has yet to take up
  };

  bool is_opencl() const { return properties_.device < 0; }
  Index full_workspace() const;
  Index lean_workspace() const;
  void open_cuda(Gate* gate);
  void open_opencl();
  void update_budget();
  /// Returns false if the GPU is full.
  bool resize_workspaces(Index bytes, bool is_idle);
  void take_up_workspace(Stream& stream);
  void release_old_workspaces();

  int place_;
  unsigned node_;
  const GpuProperties& properties_;
  Limit limit_;
  Site site_;
  std::atomic<bool> is_open_ = false;
  std::shared_ptr<GpuPool> pool_;
  std::shared_ptr<Opencl> opencl_;
  std::optional<GpuMemory> memory_;
  std::deque<Stream> streams_;
  std::optional<DriverThread> driver_;

  std::mutex mutex_;
  int jobs_ = 0;
  std::atomic<Index> budget_;
  std::atomic<Index> workspace_ = 0;        ///< of each stream
  std::vector<std::byte*> old_workspaces_;  ///< which queued kernels may still use
};

}  // namespace starla::core
