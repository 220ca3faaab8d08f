// The running StarPU, with its workers, budgets and ranks. A process has at most one at a time.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>

#include "codelets/backend/gpu_driver.hpp"
#include "codelets/base/interrupt.hpp"
#include "codelets/opencl/opencl.hpp"
#include "tasks/memory/gpu_memory.hpp"
#include "tasks/memory/host_memory.hpp"
#include "tasks/starpu/ranks.hpp"
#include "tasks/starpu/trace.hpp"
#include "tasks/system/environment.hpp"
#include "tasks/system/idleness.hpp"
#include "tasks/system/machine.hpp"

namespace starla::core {

class CoreShare;
class GraphLog;
struct Tuning;

/// The table of tasks/tuning.hpp for these devices, with the overrides in the variable STARLA_TUNING.
std::shared_ptr<const Tuning> tuning_for(const Capacity& capacity);

struct Counters {
  using Clock = std::chrono::steady_clock;

  std::atomic<Index> submitted_tasks = 0, started_tasks = 0, ended_tasks = 0;
  // The rest is of the graph being measured.
  std::atomic<Index> cpu_tasks = 0, cuda_tasks = 0, opencl_tasks = 0, bytes_to_gpu = 0, bytes_from_gpu = 0;
  std::atomic<double> flops = 0, expected_flops = 0;
  std::atomic<bool> has_begun = false, has_missed_fp64 = false;
  std::atomic<Clock::time_point> first_start, last_end;
};

/// What runs beside a graph that is measured, and is not counted.
struct Overlap {
  bool with_earlier_tasks = false;    ///< they are not waited for, and the clock starts with the graph's first task
  std::function<void()> sequel = {};  ///< submits what follows the graph, before that has ended
};

/// What a graph took, over all ranks.
struct Measurement {
  double seconds = 0;
  Index cpu_tasks = 0, cuda_tasks = 0, opencl_tasks = 0, bytes_to_gpu = 0, bytes_from_gpu = 0, gpu_peak_bytes = 0;
};

class Runtime {
 public:
  explicit Runtime(const Settings& settings);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  /// Idle workers spin, so they run only while one of these exists, and beside a GPU for a moment longer. It also keeps
  /// other threads out, and restores the caller's current GPU.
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

  const Machine& machine() const { return machine_; }
  const Capacity& capacity() const { return machine_.capacity; }
  const Tuning& tuning() const { return *tuning_; }
  Ranks& ranks() { return ranks_; }

  /// Does the work of a public function with the workers awake. The outermost call waits for its tasks, and leaves no
  /// failure behind for the next. It fails on every rank if it fails on one, or if their calls differ in `name`.
  void call(std::string_view name, const std::function<void()>& work);
  /// Waits for all work, then throws the first failure on every rank. The runtime stays usable.
  void wait();
  /// Waits for this rank's tasks alone, so that the memory of their temporaries is free again.
  void catch_up() const;
  /// Runs what may fail on one rank alone. A failure is kept for wait(), and until then nothing more runs.
  template <class F> void guard(F&& work) noexcept {
    try {
      if (!failed_) work();
    } catch (...) {
      record_failure();
    }
  }
  /// Runs such work, and throws its failure on every rank. A single rank does not wait for its tasks.
  template <class F> void on_every_rank(F&& work) {
    if (ranks_.count() == 1) return work();
    guard(work);
    wait();
  }
  /// Keeps the exception in flight for wait().
  void record_failure() noexcept;
  bool has_failed() const { return failed_; }
  /// Skips the tasks that have not started, waits for the rest, and forgets any failure. For a single rank.
  void abandon() noexcept;

  /// The streams start with workspaces that are enough for vectors. This gives them those that the budget plans for.
  void use_full_workspaces();
  /// Tasks from now on wait for what the caller has queued on a stream of this GPU, counted among those in use.
  void follow(Index gpu, CUstream_st* stream);

  /// Times the tasks that `graph` submits. `flops` is their total, for progress().
  Measurement measure(double flops, const std::function<void()>& graph, const Overlap& overlap = {});
  /// For a trace to name.
  void note_tile_size(std::optional<Index> size) { tile_size_ = size; }
  bool is_recording() const { return recording_.has_value(); }
  /// The finished share of the graph being measured, if there is one. Any thread may ask.
  std::optional<double> progress() const;

  /// Until the next wait(), lets only so many tasks be unfinished, so that prefetching for later
  /// ones does not evict what is needed next.
  void narrow_task_window(Index tasks) { task_window_ = std::min(task_window_, tasks); }
  /// Until the next wait(), lets only so many bytes of tiles be on their way off the GPU.
  void set_eviction_window(Index bytes) { eviction_window_ = bytes; }

  /// From now on, it plans for this other machine, and its graphs are only written down.
  void log_graphs(GraphLog& log, const Capacity& capacity);
  GraphLog* graph_log() const { return log_; }

  // The rest serves tiles and tasks.
  Counters& counters() { return counters_; }
  HostMemory& host_memory() { return *host_memory_; }
  GpuMemory& gpu_memory(unsigned node) { return gpu_memory_.at(node); }
  /// How many GPUs of this rank share the work. One with far less memory than the others is left out, and runs only the
  /// tasks that name it.
  Index gpus() const { return log_ != nullptr ? capacity().gpus : std::ssize(working_gpus_); }
  /// The place among those in use of the GPU that takes this share of the work.
  int working_gpu(Index share) const { return working_gpus_[share % std::ssize(working_gpus_)]; }
  /// A bit for each worker of the host and of the GPUs that share the work.
  std::span<std::uint32_t> working_workers() { return working_workers_; }
  /// The place among those in use of the GPU that CUDA calls `device`. `what` lies there, for the message if it has
  /// none.
  int gpu_with(int device, const char* what) const;
  const std::vector<unsigned>& gpu_nodes() const { return gpu_nodes_; }
  /// A bit for each CPU worker, and for the first or the other workers of one GPU. With fewer than three, for all of
  /// them.
  std::span<std::uint32_t> workers_beside(Index gpu, bool first, bool others) {
    return worker_masks_[3 * gpu + (first ? 1 : 0) + (others ? 2 : 0) - 1];
  }
  /// Whether no task or transfer is under way.
  bool is_idle();
  bool uses_cuda() const { return !gpu_nodes_.empty() && machine_.backend == Backend::cuda; }
  Gpu& gpu_of_this_worker();
  Opencl& opencl_of_this_worker();
  /// Whether the devices can run a body for entries of so many bits. The first time, they compile and time the kernels.
  bool prepare_opencl(int bits, double flops);
  double cpu_rate() const { return cpu_rate_; }
  void wait_for_task_window() const;
  Index task_window() const { return task_window_; }
  bool is_measuring() const { return overlap_ != nullptr; }
  /// Whether the inputs of the graph being measured may still be arriving.
  bool awaits_input() const { return is_measuring() && overlap_->with_earlier_tasks; }
  /// Beside a GPU, the CPU workers sleep on until a call has work for them.
  void want_cpus() { cpu_gate_.open(); }
  /// Brackets a move of data that no task waits for. Only evictions give their `bytes`.
  void begin_move(Index bytes);
  void end_move(Index bytes);

 private:
  static constexpr Index default_task_window = 8192;

  /// Ranks that share a node would all take memory on its first GPU, and a GPU that is taken would refuse.
  bool keeps_default_device() const { return ranks_.count_on_node() == 1 && !is_default_device_taken_; }
  void prepare(const Settings& settings, const CoreShare& share, const std::vector<GpuProperties>& visible);
  void start(const Settings& settings);
  std::vector<GpuProperties> find_gpus(const Settings& settings);
  void start_gpus();
  void start_streams(const std::vector<GpuProperties>& present);
  std::vector<GpuProperties> find_opencl_gpus(const Settings& settings);
  /// Before every start of StarPU, even if there are none.
  void offer_opencl_devices() const;
  void start_opencl(unsigned node);
  void stop_gpus();
  void review_gpu_budget();
  void choose_working_gpus();
  /// While no task runs. It fails if the GPU is full.
  bool resize_workspaces(Index bytes);
  void pause();
  void give_back_spares();
  /// Lets the rest of the process allocate the GPU memory that a call has finished with.
  void return_gpu_memory();
  void agree_on_capacity();
  void stop() noexcept;
  void drain();
  void throw_first_failure();

  Environment environment_;
  Ranks ranks_;
  Machine machine_;
  std::shared_ptr<const Tuning> tuning_;
  std::optional<Recording> recording_;
  std::function<void(const std::string&)> on_trace_failure_;
  std::optional<Index> tile_size_;
  GraphLog* log_ = nullptr;
  bool started_ = false;
  double cpu_rate_ = 0;

  std::optional<HostMemory> host_memory_;
  std::map<unsigned, GpuMemory> gpu_memory_;
  std::vector<unsigned> gpu_nodes_;
  std::vector<int> working_gpus_;
  std::vector<std::uint32_t> working_workers_;
  std::vector<std::string> working_warnings_;  ///< those of the machine's warnings that name a GPU that is left out
  bool is_default_device_taken_ = false;
  std::vector<std::vector<std::uint32_t>> worker_masks_;
  std::vector<std::shared_ptr<Gpu>> gpu_of_worker_;
  std::vector<std::vector<CUstream_st*>> streams_of_gpu_;
  OpenclDevices opencl_devices_;
  std::map<unsigned, std::shared_ptr<Opencl>> opencl_of_node_;
  std::set<int> opencl_bits_;                 ///< that are prepared
  Index gpu_limit_ = 0, gpu_sharers_ = 1;     ///< the user's budget, and the ranks on each GPU
  Index workspace_ = 0, full_workspace_ = 0;  ///< of a stream: the least that any has, and what the budget plans for
  Counters counters_;

  std::recursive_mutex caller_;
  int awake_ = 0;
  bool is_paused_ = false, is_in_call_ = false;
  const Overlap* overlap_ = nullptr;  ///< of the graph being measured, while it is submitted
  Gate cpu_gate_;
  std::optional<IdleTimer> idle_timer_;

  std::mutex mutex_;
  std::condition_variable move_ended_;
  Index moves_ = 0, evicting_bytes_ = 0, eviction_window_ = 0, task_window_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

Runtime& runtime();

}  // namespace starla::core
