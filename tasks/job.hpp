// One call of a public function, with all that belongs to it alone. The jobs of several threads run side by side.
#pragma once

#include <chrono>
#include <functional>

#include "codelets/base/cost.hpp"
#include "codelets/base/interrupt.hpp"
#include "tasks/job_queue.hpp"
#include "tasks/memory/host_memory.hpp"
#include "tasks/needs.hpp"
#include "tasks/stages.hpp"
#include "tasks/starpu/ranks.hpp"
#include "tasks/system/first_error.hpp"

namespace starla::core {

class Device;
class GraphLog;
class Runtime;
struct Tuning;

/// The table of tasks/tuning.hpp for these devices, with the overrides in the variable STARLA_TUNING.
std::shared_ptr<const Tuning> tuning_for(const Capacity& capacity);

struct Counters {
  using Clock = std::chrono::steady_clock;

  std::atomic<Index> submitted_tasks = 0, ended_tasks = 0;
  // The rest counts only the graph that is being measured.
  std::atomic<Index> cpu_tasks = 0, cuda_tasks = 0, opencl_tasks = 0, bytes_to_gpu = 0, bytes_from_gpu = 0;
  std::atomic<double> flops = 0, expected_flops = 0;
  std::atomic<bool> has_begun = false, has_missed_fp64 = false;
  std::atomic<Math> math = Math::strict;  ///< any other that a task has taken
  std::atomic<Clock::time_point> first_start, last_end;
};

/// What runs beside a graph that is measured, and is not counted.
struct Overlap {
  bool with_earlier_tasks = false;      ///< they are not waited for, and the clock starts with the graph's first task
  std::function<void()> epilogue = {};  ///< submits what follows the graph, before that has ended
};

/// What a graph took, over all ranks.
struct Measurement {
  double seconds = 0;
  Index cpu_tasks = 0, cuda_tasks = 0, opencl_tasks = 0, bytes_to_gpu = 0, bytes_from_gpu = 0, gpu_peak_bytes = 0;
  Math math = Math::strict;
};

/// Under MPI, these have an entry for each rank.
struct MeasurementByRank : Measurement {
  std::vector<Index> bytes_sent, bytes_received, host_peak_bytes;
};

/// How the tasks that a job submits now are to run. The classes of scopes.hpp change it for a while.
struct TaskSettings {
  Workers workers = Workers::any;  ///< for the tasks that may run anywhere
  bool is_gpu_only = false;
  Math math = Math::strict;
  Index step = 0;
  AlgorithmStage stage = AlgorithmStage::other;
};

class Job {
 public:
  /// Chooses the GPUs, waits until the job fits beside the others, and makes it the calling thread's job.
  Job(Runtime& runtime, const Needs& needs);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  /// Does the work and waits for its tasks. It fails on every rank if it fails on one, or if the ranks' names differ.
  void run(std::string_view name, const std::function<void()>& work);

  // What all jobs share.
  Runtime& runtime() { return runtime_; }
  const Machine& machine() const;
  Ranks& ranks();
  HostMemory& host_memory();
  bool is_recording() const;
  /// Gives a trace the tile size to name.
  void note_tile_size(std::optional<Index> size);

  // The job's devices and budgets.
  const Capacity& capacity() const { return capacity_; }
  const Tuning& tuning() const { return *tuning_; }
  /// How many GPUs of this rank share the job's work.
  Index gpus() const { return log_ != nullptr ? capacity_.gpus : working_gpus_; }
  /// CUDA's number of the first of those.
  std::optional<int> device() const;
  /// The place of the GPU that CUDA calls `device`, for Cost::gpu. `what` lies there, for the message if it has none.
  int gpu_with(int device, const char* what);
  /// Tasks from now on wait for what the caller has queued on a stream of the GPU in this place.
  void follow(int gpu, CUstream_st* stream);
  /// The streams start with workspaces that are enough for vectors. This gives them those that the budget plans for.
  void use_full_workspaces();
  /// Those of the machine, and those that name a GPU which the job leaves out.
  std::vector<std::string> warnings() const;
  /// The states of the operands, which an operator that the job makes may come to share.
  const std::vector<SharedState>& objects() const { return ticket_->claim().objects; }
  /// For a job that needs more memory than there is. It returns false if no other job could free any.
  bool wait_for_another_job() { return ticket_->wait_for_another_job(); }

  // Waiting, and errors.
  /// Waits for the job's tasks, and then throws its first failure on every rank. The job may go on after that.
  void wait();
  /// Waits for this rank's tasks alone, so that the memory of their temporaries is free again.
  void catch_up();
  /// Runs what may fail on one rank alone. A failure is kept for wait(), and until then nothing more runs.
  template <class F> void guard(F&& work) noexcept { error_.guard(work); }
  /// Runs such work, and throws its failure on every rank. A single rank does not wait for its tasks.
  template <class F> void on_every_rank(F&& work) {
    if (ranks().count() == 1) return work();
    guard(work);
    wait();
  }
  /// Keeps the exception in flight for wait().
  void record_failure() noexcept { error_.keep(std::current_exception()); }
  bool has_failed() const { return error_.has_failed(); }
  /// Skips the tasks that have not started, waits for the rest, and forgets any failure. It is for a single rank.
  void abandon() noexcept;

  // Counters.
  /// Times the tasks that `graph` submits. `flops` is their total, for progress().
  MeasurementByRank measure(double flops, const std::function<void()>& graph, const Overlap& overlap = {});
  Counters& counters() { return counters_; }
  /// The finished share of the graph being measured, if there is one. Any thread may ask.
  std::optional<double> progress() const;
  bool is_measuring() const { return overlap_ != nullptr; }
  /// Whether the inputs of the graph being measured may still be arriving.
  bool awaits_input() const { return is_measuring() && overlap_->with_earlier_tasks; }

  // Windows.
  /// Until the next wait(), lets only so many tasks be unfinished, so that prefetching for later ones does not evict
  /// what is needed next.
  void narrow_task_window(Index tasks) { task_window_ = std::min(task_window_, tasks); }
  /// Until the next wait(), lets only so many bytes of tiles be on their way off the GPU.
  void set_eviction_window(Index bytes) { eviction_window_ = bytes; }
  Index task_window() const { return task_window_; }

  /// From now on the job plans for the log's machine, and its graphs are only written down.
  void log_graphs(GraphLog& log, const Needs& needs = {});
  GraphLog* graph_log() const { return log_; }

  // The rest serves tiles and tasks.
  /// A GPU that the job is on, with the stream that is the job's own there.
  struct Seat {
    Device* device;
    int stream;
  };

  JobId id() const { return ticket_->id(); }
  std::thread::id thread() const { return ticket_->thread(); }
  const std::atomic<bool>& interrupt_flag() const { return ticket_->interrupt_flag(); }
  TaskSettings& task_settings() { return task_settings_; }
  /// The first gpus() of them share the work. The others only hold arrays of the caller.
  const std::vector<Seat>& seats() const { return seats_; }
  const Seat& seat_on(Device& device);
  void wait_for_task_window();
  /// A tile that another rank sends straight to a GPU cannot be evicted until it has arrived, so only a few may be
  /// awaited at a time. The first tells whether there is room for this one, and the second frees that room.
  bool begin_landing(Index bytes);
  void end_landing(Index bytes) { landing_room_ += bytes; }
  /// These bracket what the job must wait for: a task, a move of a tile, or the release of one. Only an eviction gives
  /// its bytes.
  void begin_work(Index evicted_bytes = 0);
  void end_work(Index evicted_bytes = 0);
  /// Whether no task or transfer is under way, of this job or of any other.
  bool is_idle() const;

 private:
  Claim claim_for(const Needs& needs, const std::vector<Device*>& devices) const;
  void wait_until_pending(Index most);
  void drain();
  void reset_windows();
  void reset_memory_window();

  Runtime& runtime_;
  Capacity capacity_;
  std::shared_ptr<const Tuning> tuning_;
  std::vector<Seat> seats_;
  Index working_gpus_ = 0;
  std::vector<std::string> warnings_;
  TaskSettings task_settings_;
  GraphLog* log_ = nullptr;
  FirstError error_;
  Counters counters_;
  const Overlap* overlap_ = nullptr;  ///< of the graph being measured, while it is submitted

  std::mutex mutex_;
  std::condition_variable has_progressed_;
  std::atomic<Index> pending_ = 0, landing_room_ = 0;
  Index awaited_pending_ = -1, evicting_bytes_ = 0, eviction_window_ = 0, task_window_ = 0;
  Index memory_window_ = 0;  ///< the use of host memory at which a rank waits for its tasks
  bool has_measured_ = false;

  std::optional<JobQueue::Ticket> ticket_;  ///< comes last, since other threads find the job through it
};

/// The job that the calling thread is in. There must be one.
Job& job();
bool has_job();

}  // namespace starla::core
