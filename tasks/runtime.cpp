// The runtime at work: it wakes the workers for jobs, and lets them rest in between. runtime_start.cpp starts and stops
// it.
#include "tasks/runtime.hpp"

#include <starpu.h>
#include <unistd.h>

#include <chrono>
#include <utility>

namespace starla::core {
namespace {

using namespace std::chrono_literals;

/// StarPU keeps its hooks for good, and the program may keep StarPU running after the runtime has ended.
Gate& cpu_gate() {
  static Gate& gate = *new Gate;
  return gate;
}
std::atomic<bool> idle_cpus_yield = false;
void (*schedulers_submit_hook)(starpu_task*) = nullptr;

/// Idle CPU workers spin. They sleep at the gate while it is closed, and must give way where the threads that submit
/// tasks or pass messages have no core.
unsigned pass_idle_time(void* /*argument*/) {
  cpu_gate().pass();
  return !idle_cpus_yield || sched_yield() == 0 ? 1 : 0;
}

}  // namespace

void Runtime::call(std::string_view name, const Needs& needs, const std::function<void()>& work) {
  if (ranks_.has_ended()) throw std::invalid_argument("MPI has been finalised, so this runtime can do no more");
  if (has_job()) return work();
  if (starpu_worker_get_id() >= 0)
    throw std::invalid_argument("a task, such as an operator's product, cannot call Starla");
  const Awake awake(*this);
  Job(*this, needs).run(name, work);
}

Runtime::Awake::Awake(Runtime& runtime) : runtime_(runtime) {
  if (runtime_.gpus_.uses_cuda() && !has_job()) device_.emplace(runtime_.keeps_default_device());
  const std::scoped_lock lock(runtime_.mutex_);
  ++runtime_.awake_;
  runtime_.resume();
}

Runtime::Awake::~Awake() {
  if (!has_job()) std::ranges::for_each(runtime_.gpus_.open_devices(), &Device::return_spares);
  const std::scoped_lock lock(runtime_.mutex_);
  if (--runtime_.awake_ > 0) return;
  // Waking a GPU's thread takes as long as a small job, so it stays up for the next call. Otherwise no core is spare.
  if (runtime_.gpus_.empty() || runtime_.ranks_.uses_mpi() || runtime_.recording_)
    runtime_.try_to_pause();
  else if (runtime_.machine_.scheduler.starts_with("dm") && starpu_task_nsubmitted() == 0)
    cpu_gate().close();  // the other schedulers may leave a GPU's tasks with a CPU worker
  runtime_.idle_timer_->restart();
}

bool Runtime::is_idle() const { return !ranks_.uses_mpi() && starpu_task_nsubmitted() == 0; }

void Runtime::want_cpus() { cpu_gate().open(); }

void Runtime::note_tile_size(std::optional<Index> size) {
  if (recording_) tile_size_ = size;
}

bool Runtime::keeps_default_device() const {
  return (ranks_.count_on_node() == 1 || !ranks_.uses_mpi()) && !is_default_device_taken_ && !gpus_.is_unopened(0);
}

// CUDA makes a context on the current GPU to answer, so that must be one that has a context anyway.
bool Runtime::lies_on(const void* memory, std::optional<int> device) {
  if (!gpus_.uses_cuda()) return true;
  const std::vector<Device*> open = gpus_.open_devices();
  if (!device && open.empty()) return true;
  const gpu_driver::KeptDevice kept(keeps_default_device());
  if (gpus_.is_unopened(gpu_driver::current_device()))
    gpu_driver::make_current(device ? *device : open.front()->properties().device);
  return gpu_driver::lies_on(memory, device);
}

void Runtime::start_resting() {
  idle_cpus_yield = gpus_.empty() || ranks_.count() > 1 || machine_.backend == Backend::opencl;
  [[maybe_unused]] static const int hook = starpu_idle_hook_register(pass_idle_time, nullptr);
  // A job that is under way restarts the timer when it ends.
  const auto pause = [this] {
    const std::scoped_lock lock(mutex_);
    if (awake_ == 0 && !try_to_pause()) idle_timer_->restart();
  };
  idle_timer_.emplace(std::vector<IdleTimer::Step>{{10ms, pause}, {900ms, [this] { give_back_spares(); }}});
  schedulers_submit_hook = std::exchange(starpu_sched_ctx_get_sched_policy(0)->submit_hook, [](starpu_task* task) {
    current().notice_task(*task);
    if (schedulers_submit_hook != nullptr) schedulers_submit_hook(task);
  });
  if (ranks_.count() > 1) stall_watch_ = std::jthread([this](const std::stop_token& stop) { watch_for_stalls(stop); });
  const std::scoped_lock lock(mutex_);
  if (!try_to_pause()) idle_timer_->restart();
}

void Runtime::stop_resting() {
  stall_watch_ = {};
  starpu_sched_ctx_get_sched_policy(0)->submit_hook = schedulers_submit_hook;
  std::unique_lock lock(mutex_);
  ++awake_;  // so that the timer takes no further step
  lock.unlock();
  idle_timer_.reset();
  cpu_gate().open();
}

/// The program may submit tasks of its own, and the workers must wake for those too.
void Runtime::notice_task(const starpu_task& task) {
  if (has_job()) return;
  if (task.cl != nullptr) want_cpus();
  if (awake_ > 0) return;
  const std::scoped_lock lock(mutex_);
  resume();
  idle_timer_->restart();
}

void Runtime::resume() {
  if (!std::exchange(is_paused_, false)) return;
  starpu_resume();
  gpus_.gate().open();
}

bool Runtime::try_to_pause() {
  if (starpu_task_nsubmitted() > 0) return false;
  if (!std::exchange(is_paused_, true)) starpu_pause();
  gpus_.gate().close();
  return true;
}

void Runtime::give_back_spares() {
  const std::scoped_lock lock(mutex_);
  if (awake_ > 0) return;
  for (Device* device : gpus_.open_devices()) {
    if (gpus_.uses_cuda()) {
      gpu_driver::make_current(device->properties().device);
      gpu_driver::ignore_captures();
    }
    device->trim();
  }
  if (pinned_pool_) pinned_pool_->trim();
  host_memory_->free_spares();
}

// A rank waits for ever for a tile that another has failed to submit, and StarPU cannot cancel such a transfer.
void Runtime::watch_for_stalls(const std::stop_token& stop) {
  constexpr int patience = 5;  // seconds
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never;
  std::pair<Index, Index> before;
  for (int seconds = 0; !never.wait_for(lock, stop, 1s, [&] { return stop.stop_requested(); });) {
    const std::pair<Index, Index> now(activity_.ended_tasks, ranks_.operations());
    const bool is_stuck = std::exchange(before, now) == now && jobs_.running_jobs() > 0 &&
                          activity_.running_tasks() == 0 && starpu_task_nsubmitted() > 0;
    seconds = is_stuck ? seconds + 1 : 0;
    if (seconds < patience) continue;
    if (const std::optional<std::string> deserter = ranks_.find_deserter()) ranks_.end_all(*deserter);
    if (activity_.lacks_host_memory)
      ranks_.end_all("the system refuses rank " + std::to_string(ranks_.rank()) + " the host memory for a tile");
  }
}

}  // namespace starla::core
