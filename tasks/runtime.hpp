// The running StarPU, with the workers, memories and ranks that all jobs share. A process has at most one at a time.
#pragma once

#include "codelets/backend/gpu_driver.hpp"
#include "tasks/gpu_set.hpp"
#include "tasks/job.hpp"
#include "tasks/memory/pinned_pool.hpp"
#include "tasks/starpu/trace.hpp"
#include "tasks/system/environment.hpp"

namespace starla::core {

class CoreShare;

/// Counts the tasks of all jobs, so that a stall can be told from slow work.
struct Activity {
  std::atomic<Index> started_tasks = 0, ended_tasks = 0;
  std::atomic<bool> lacks_host_memory = false;  ///< the system has refused the last tile

  Index running_tasks() const { return started_tasks - ended_tasks; }
};

class Runtime {
 public:
  explicit Runtime(const Settings& settings);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();
  static Runtime& current();

  /// Idle workers spin, so they run only while one of these exists, and beside a GPU for a moment longer. It also
  /// restores the calling thread's current GPU.
  class Awake {
   public:
    explicit Awake(Runtime& runtime);
    Awake(const Awake&) = delete;
    Awake& operator=(const Awake&) = delete;
    ~Awake();

   private:
    Runtime& runtime_;
    std::optional<gpu_driver::KeptDevice> device_;
  };

  /// Does the work of a public function as a job. Within a job, it is a part of that job.
  void call(std::string_view name, const Needs& needs, const std::function<void()>& work);

  const Machine& machine() const { return machine_; }
  /// Those of the machine, and those that name the GPUs which a large job would have left out at the start.
  const std::vector<std::string>& warnings_at_start() const { return warnings_at_start_; }
  Ranks& ranks() { return ranks_; }
  GpuSet& gpus() { return gpus_; }
  HostMemory& host_memory() { return *host_memory_; }
  /// Only a rank that has CUDA's GPUs and other ranks beside it has one.
  std::optional<PinnedPool>& pinned_pool() { return pinned_pool_; }
  JobQueue& jobs() { return jobs_; }
  Activity& activity() { return activity_; }
  const WorkerSet& cpu_workers() const { return cpu_workers_; }
  double cpu_rate() const { return cpu_rate_; }
  std::optional<Index> given_task_window() const { return given_task_window_; }
  bool is_recording() const { return recording_.has_value(); }
  /// From now on, jobs write their graphs to `log`, as so many ranks would submit them, and run no task.
  void log_graphs(GraphLog& log, int ranks) {
    graph_log_ = &log;
    ranks_.pretend(ranks);
  }
  GraphLog* graph_log() const { return graph_log_; }
  void note_tile_size(std::optional<Index> size);
  /// Whether StarPU has no task at all.
  bool is_idle() const;
  /// Beside a GPU, the CPU workers sleep on until a job has work for them.
  static void want_cpus();
  /// Whether memory can be reached as that of this GPU, or with none as that of the host.
  bool lies_on(const void* memory, std::optional<int> device);

 private:
  /// Going back to GPU 0 makes a context there. That is unwelcome if the GPU is another process's, or is not in use.
  bool keeps_default_device() const;
  void prepare(const Settings& settings, const CoreShare& share, const GpuChoice& choice,
               const std::vector<GpuProperties>& visible);
  void start(const Settings& settings);
  void start_starpu(const GpuChoice& choice);
  void start_pinned_pool();
  void agree_on_capacity();
  void stop() noexcept;

  // runtime.cpp has the rest.
  void start_resting();
  void stop_resting();
  void notice_task(const starpu_task& task);
  void resume();
  bool try_to_pause();
  void give_back_spares();
  void watch_for_stalls(const std::stop_token& stop);

  Environment environment_;
  Ranks ranks_;
  Machine machine_;
  std::vector<std::string> warnings_at_start_;
  std::optional<Recording> recording_;
  std::function<void(const std::string&)> on_trace_failure_;
  std::optional<Index> tile_size_, given_task_window_;
  bool started_ = false, is_default_device_taken_ = false;
  double cpu_rate_ = 0;
  GraphLog* graph_log_ = nullptr;
  WorkerSet cpu_workers_;

  GpuSet gpus_{machine_};
  std::optional<HostMemory> host_memory_;
  std::optional<PinnedPool> pinned_pool_;
  JobQueue jobs_;
  Activity activity_;

  std::mutex mutex_;
  std::atomic<int> awake_ = 0;
  bool is_paused_ = false;
  std::optional<IdleTimer> idle_timer_;
  std::jthread stall_watch_;
};

}  // namespace starla::core
