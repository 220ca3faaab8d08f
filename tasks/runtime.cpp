// The runtime at work. runtime_start.cpp starts and stops it, and the other runtime_*.cpp look after its GPUs.
#include "tasks/runtime.hpp"

#include <starpu.h>

#include <chrono>
#include <thread>
#include <utility>

#include "tasks/graph_log.hpp"

namespace starla::core {

Runtime::Awake::Awake(Runtime& runtime) : runtime_(runtime) {
  std::unique_lock lock(runtime_.caller_);
  if (runtime_.awake_ == 0) {
    if (runtime_.uses_cuda()) device_.emplace(runtime_.keeps_default_device());
    if (runtime_.ranks_.count() == 1) runtime_.review_gpu_budget();
    if (std::exchange(runtime_.is_paused_, false)) starpu_resume();
  }
  ++runtime_.awake_;
  lock.release();
}

Runtime::Awake::~Awake() {
  const bool is_last = --runtime_.awake_ == 0;
  if (is_last) {
    runtime_.drain();
    runtime_.return_gpu_memory();
    // Waking a GPU's thread takes as long as a small job, so it stays up for the next call. Otherwise no core is spare.
    if (runtime_.gpu_nodes_.empty() || runtime_.ranks_.uses_mpi() || runtime_.recording_)
      runtime_.pause();
    else if (runtime_.machine_.scheduler.starts_with("dm"))
      runtime_.cpu_gate_.close();  // the other schedulers may leave a GPU's tasks with a CPU worker
  }
  runtime_.caller_.unlock();
  if (is_last) runtime_.idle_timer_->restart();
}

void Runtime::pause() {
  if (!std::exchange(is_paused_, true)) starpu_pause();
}

void Runtime::drain() {
  // Waking this thread from sleep would take longer than many a graph. Beside a GPU it has a core to wait on.
  using namespace std::chrono_literals;
  const auto patience = Counters::Clock::now() + (capacity().gpus == 0 ? 300us : (ranks_.count() > 1 ? 4ms : 500ms));
  while (counters_.ended_tasks < counters_.submitted_tasks && Counters::Clock::now() < patience)
    std::this_thread::yield();
  while (starpu_task_nsubmitted() > 0 && Counters::Clock::now() < patience) std::this_thread::yield();
  ranks_.wait_for_tasks();
  std::unique_lock lock(mutex_);
  move_ended_.wait(lock, [&] { return moves_ == 0; });
  lock.unlock();
  ranks_.wait_for_tasks();  // those that the moves held back
  // A waiting task takes about 3 KiB, and they may have a twentieth of the host's budget.
  Index affordable = std::clamp<Index>(capacity().host_memory >> 16, 256, default_task_window);
  // Across ranks, it also holds a buffer for each tile that it is to receive.
  if (ranks_.count() > 1) affordable = std::min<Index>(affordable, 128 + 48 * Index{starpu_worker_get_count()});
  task_window_ = Environment::number("STARPU_LIMIT_MAX_SUBMITTED_TASKS").value_or(affordable);
  eviction_window_ = std::numeric_limits<Index>::max();
}

bool Runtime::is_idle() {
  const std::scoped_lock lock(mutex_);
  return !ranks_.uses_mpi() && moves_ == 0 && starpu_task_nsubmitted() == 0;
}

void Runtime::catch_up() const {
  if (log_ != nullptr) log_->note("wait");
  ranks_.wait_for_tasks();
}

void Runtime::log_graphs(GraphLog& log, const Capacity& capacity) {
  log_ = &log;
  machine_.capacity = capacity;
  tuning_ = tuning_for(capacity);
}

void Runtime::call(std::string_view name, const std::function<void()>& work) {
  if (ranks_.has_ended()) throw std::invalid_argument("MPI has been finalised, so this runtime can do no more");
  const Awake awake(*this);
  if (is_in_call_) return work();
  ranks_.meet(Stage::step, name, nullptr);
  std::exception_ptr thrown;
  is_in_call_ = true;
  try {
    tuning_ = tuning_for(capacity());
    work();
  } catch (...) {
    thrown = std::current_exception();
  }
  is_in_call_ = false;
  drain();
  const std::exception_ptr of_task = std::exchange(failure_, nullptr);
  failed_ = false;
  ranks_.meet(Stage::call, {}, thrown ? thrown : of_task);
}

void Runtime::wait() {
  if (log_ != nullptr) log_->note("wait");
  drain();
  guard(throw_if_interrupted);
  throw_first_failure();
}

void Runtime::abandon() noexcept {
  failed_ = true;
  drain();
  failure_ = nullptr;
  failed_ = false;
}

void Runtime::throw_first_failure() {
  const std::exception_ptr own = std::exchange(failure_, nullptr);
  failed_ = false;
  ranks_.meet(Stage::step, "wait", own);
}

void Runtime::record_failure() noexcept {
  const std::scoped_lock lock(mutex_);
  if (!failed_.exchange(true)) failure_ = std::current_exception();
}

Measurement Runtime::measure(double flops, const std::function<void()>& graph, const Overlap& overlap) {
  if (!overlap.with_earlier_tasks) wait();
  Counters& c = counters_;
  c.cpu_tasks = c.cuda_tasks = c.opencl_tasks = c.bytes_to_gpu = c.bytes_from_gpu = 0;
  c.flops = 0;
  c.expected_flops = flops / ranks_.count();
  for (auto& [node, memory] : gpu_memory_) memory.take_peak();

  if (recording_) mark_trace(graph_begins);
  const auto called = Counters::Clock::now();
  c.first_start = c.last_end = called;
  c.has_begun = c.has_missed_fp64 = false;
  overlap_ = &overlap;
  try {
    graph();
  } catch (...) {
    overlap_ = nullptr;
    throw;
  }
  overlap_ = nullptr;
  const auto submitted = Counters::Clock::now();
  if (overlap.sequel) overlap.sequel();
  wait();
  const auto start = overlap.with_earlier_tasks ? c.first_start.load() : called;
  const auto end = ranks_.count() == 1 ? std::max(submitted, c.last_end.load()) : Counters::Clock::now();
  if (recording_) mark_trace(graph_ends);
  c.expected_flops = 0;

  Measurement own{std::chrono::duration<double>(end - start).count(),
                  c.cpu_tasks,
                  c.cuda_tasks,
                  c.opencl_tasks,
                  c.bytes_to_gpu,
                  c.bytes_from_gpu};
  for (auto& [node, memory] : gpu_memory_) own.gpu_peak_bytes = std::max(own.gpu_peak_bytes, memory.take_peak());
  Measurement total;
  for (const Measurement& rank : ranks_.gather(std::vector{own})) {
    total.seconds = std::max(total.seconds, rank.seconds);
    total.cpu_tasks += rank.cpu_tasks;
    total.cuda_tasks += rank.cuda_tasks;
    total.opencl_tasks += rank.opencl_tasks;
    total.bytes_to_gpu += rank.bytes_to_gpu;
    total.bytes_from_gpu += rank.bytes_from_gpu;
    total.gpu_peak_bytes = std::max(total.gpu_peak_bytes, rank.gpu_peak_bytes);
  }
  return total;
}

std::optional<double> Runtime::progress() const {
  const double expected = counters_.expected_flops;
  if (expected == 0) return std::nullopt;
  return std::min(1.0, counters_.flops / expected);
}

void Runtime::wait_for_task_window() const {
  if (starpu_task_nsubmitted() >= task_window_) starpu_task_wait_for_n_submitted(task_window_ / 8 * 7);
}

void Runtime::begin_move(Index bytes) {
  std::unique_lock lock(mutex_);
  move_ended_.wait(lock, [&] { return bytes == 0 || evicting_bytes_ < eviction_window_; });
  ++moves_;
  evicting_bytes_ += bytes;
}

void Runtime::end_move(Index bytes) {
  const std::scoped_lock lock(mutex_);
  counters_.last_end = Counters::Clock::now();
  --moves_;
  evicting_bytes_ -= bytes;
  move_ended_.notify_all();
}

}  // namespace starla::core
