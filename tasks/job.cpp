#include "tasks/job.hpp"

#include <starpu.h>

#include <utility>

#include "codelets/base/errors.hpp"
#include "tasks/gpu_count.hpp"
#include "tasks/graph_log.hpp"
#include "tasks/runtime.hpp"

namespace starla::core {
namespace {

using namespace std::chrono_literals;

thread_local Job* current_job = nullptr;

/// No routine holds more than this many times its operands at once.
constexpr double most_bytes_per_operand_byte = 8;
constexpr Index longest_task_window = 8192;

/// Waking a thread from sleep would take longer than many a graph.
template <class F> void spin_until(Counters::Clock::duration patience, F is_done) {
  const auto end = Counters::Clock::now() + patience;
  while (!is_done() && Counters::Clock::now() < end) std::this_thread::yield();
}

}  // namespace

Job& job() { return *current_job; }
bool has_job() { return current_job != nullptr; }

Job::Job(Runtime& runtime, const Needs& needs) : runtime_(runtime), capacity_(machine().capacity) {
  GpuSet::Choice choice = runtime_.gpus().choose(needs);
  if (choice.devices.empty() && starpu_cpu_worker_get_count() == 0)
    throw ResourceError("there is no worker: no CPU is in use, and " + choice.warnings.back());
  warnings_ = std::move(choice.warnings);
  seats_.reserve(runtime_.gpus().size());
  ticket_.emplace(runtime_.jobs(), this, claim_for(needs, choice.devices));
  for (Device* device : choice.devices) seat_on(*device);
  working_gpus_ = std::ssize(seats_);
  if (ranks().count() == 1) GpuSet::describe(choice.devices, capacity_);
  if (GraphLog* const log = runtime_.graph_log()) log_graphs(*log, needs);
  if (const std::optional<int> first = device()) gpu_driver::make_current(*first);
  // A job that streams has planned for all of its GPUs' memory.
  if (capacity_.can_hold(needs.bytes / ranks().count())) landing_room_ = capacity_.gpu_tile_memory() / 8;
  reset_windows();
  current_job = this;
  core::interrupt_flag = &interrupt_flag();
}

Job::~Job() {
  wait_until_pending(0);
  for (const Seat& seat : seats_) seat.device->leave(id(), seat.stream);
  current_job = nullptr;
  core::interrupt_flag = nullptr;
}

// Ranks must submit their tasks in the same order, and a trace shows one graph at a time.
Claim Job::claim_for(const Needs& needs, const std::vector<Device*>& devices) const {
  Claim claim{.shares = {}, .objects = needs.objects, .runs_alone = runtime_.ranks().uses_mpi() || is_recording()};
  const bool may_be_formed = needs.dense_bytes <= static_cast<double>(capacity_.host_memory);
  const double bytes = most_bytes_per_operand_byte * std::max(needs.bytes, may_be_formed ? needs.dense_bytes : 0);
  const auto share_of = [&](Index budget) { return bytes / static_cast<double>(std::max<Index>(budget, 1)); };
  Capacity own = capacity_;
  GpuSet::describe(devices, own);
  for (const Device* device : devices) claim.shares[device->place()] = share_of(own.gpus * own.gpu_tile_memory());
  if (needs.devices.empty() || !own.can_hold(needs.bytes)) claim.shares[Claim::host] = share_of(own.host_memory);
  return claim;
}

void Job::run(std::string_view name, const std::function<void()>& work) {
  ranks().meet(Stage::step, name, nullptr);
  std::exception_ptr thrown;
  try {
    tuning_ = tuning_for(capacity_);
    work();
  } catch (...) {
    thrown = std::current_exception();
  }
  drain();
  const std::exception_ptr of_task = error_.take();
  ranks().meet(Stage::call, {}, thrown ? thrown : of_task);
}

const Machine& Job::machine() const { return runtime_.machine(); }
Ranks& Job::ranks() { return runtime_.ranks(); }
HostMemory& Job::host_memory() { return runtime_.host_memory(); }
bool Job::is_recording() const { return runtime_.is_recording(); }
void Job::note_tile_size(std::optional<Index> size) { runtime_.note_tile_size(size); }

std::optional<int> Job::device() const {
  if (working_gpus_ == 0 || !runtime_.gpus().uses_cuda()) return std::nullopt;
  return seats_.front().device->properties().device;
}

const Job::Seat& Job::seat_on(Device& device) {
  const auto seat = std::ranges::find(seats_, &device, &Seat::device);
  if (seat != seats_.end()) return *seat;
  runtime_.gpus().open(device);
  return seats_.emplace_back(Seat{&device, device.enter(id())});
}

int Job::gpu_with(int device, const char* what) { return seat_on(runtime_.gpus().with(device, what)).device->place(); }

void Job::follow(int gpu, CUstream_st* stream) { runtime_.gpus()[gpu].follow(stream); }

void Job::use_full_workspaces() {
  guard([&] {
    for (Index k = 0; k < working_gpus_; ++k) seats_[k].device->use_full_workspaces([&] { drain(); });
  });
}

std::vector<std::string> Job::warnings() const {
  std::vector<std::string> all = machine().warnings;
  all.insert(all.end(), warnings_.begin(), warnings_.end());
  return all;
}

void Job::log_graphs(GraphLog& log, const Needs& needs) {
  log_ = &log;
  capacity_ = log.capacity();
  if (!log.are_gpus_named()) capacity_.gpus = gpus_to_take(needs, capacity_);
  tuning_ = tuning_for(capacity_);
}

void Job::begin_work(Index evicted_bytes) {
  if (evicted_bytes > 0) {
    starpu_do_schedule();
    std::unique_lock lock(mutex_);
    has_progressed_.wait(lock, [&] { return evicting_bytes_ < eviction_window_; });
    evicting_bytes_ += evicted_bytes;
  }
  ++pending_;
}

// The job may end as soon as the lock is free.
void Job::end_work(Index evicted_bytes) {
  const std::scoped_lock lock(mutex_);
  evicting_bytes_ -= evicted_bytes;
  if (--pending_ <= awaited_pending_ || evicted_bytes > 0) has_progressed_.notify_one();
}

void Job::wait_until_pending(Index most) {
  starpu_do_schedule();  // some schedulers hold all tasks until then
  std::unique_lock lock(mutex_);
  awaited_pending_ = most;
  has_progressed_.wait(lock, [&] { return pending_ <= most; });
  awaited_pending_ = -1;
}

// Under MPI, StarPU's own count also has the transfers between ranks, and no other job runs.
void Job::wait_for_task_window() {
  const bool uses_mpi = ranks().uses_mpi();
  if (uses_mpi && starpu_task_nsubmitted() >= task_window_) starpu_task_wait_for_n_submitted(task_window_ / 8 * 7);
  if (!uses_mpi && pending_ >= task_window_) wait_until_pending(task_window_ / 8 * 7);
  if (ranks().count() > 1 && host_memory().used() > memory_window_) {
    catch_up();
    reset_memory_window();
  }
}

bool Job::begin_landing(Index bytes) {
  if (bytes > landing_room_) return false;
  landing_room_ -= bytes;
  return true;
}

// A tile from another rank takes its memory when its task is submitted. Such tiles may fill a third of what is free.
void Job::reset_memory_window() {
  const Index used = host_memory().used(), budget = host_memory().budget();
  memory_window_ = used + std::max((budget - used) / 3, budget / 32);
}

void Job::reset_windows() {
  // A waiting task takes about 3 KiB, and they may have a twentieth of the host's budget.
  Index affordable = std::clamp<Index>(capacity_.host_memory >> 16, 256, longest_task_window);
  // Across ranks, it also holds a buffer for each tile that it is to receive.
  const Index workers = capacity_.cpus + capacity_.gpus * capacity_.streams;
  if (ranks().count() > 1) affordable = std::min(affordable, 128 + 48 * workers);
  task_window_ = runtime_.given_task_window().value_or(affordable);
  eviction_window_ = std::numeric_limits<Index>::max();
  reset_memory_window();
}

void Job::drain() {
  // Beside a GPU, there is a core for one thread to wait on.
  const bool is_alone = runtime_.jobs().running_jobs() == 1;
  const auto patience = capacity_.gpus == 0 || !is_alone ? 300us : (ranks().count() > 1 ? 4ms : 500ms);
  spin_until(patience, [&] { return pending_ == 0; });
  if (ranks().uses_mpi()) ranks().wait_for_tasks();
  wait_until_pending(0);
  if (ranks().uses_mpi()) ranks().wait_for_tasks();  // for those that the moves have held back
  // StarPU counts a task for a moment longer, and tiles are quicker to read and to free once it is idle.
  if (is_alone) spin_until(100us, [] { return starpu_task_nsubmitted() == 0; });
  reset_windows();
}

bool Job::is_idle() const { return pending_ == 0 && runtime_.is_idle(); }

void Job::catch_up() {
  if (log_ != nullptr) log_->note("wait");
  if (ranks().uses_mpi())
    ranks().wait_for_tasks();
  else
    wait_until_pending(0);
}

void Job::wait() {
  if (log_ != nullptr) log_->note("wait");
  drain();
  guard(throw_if_interrupted);
  ranks().meet(Stage::step, "wait", error_.take());
}

void Job::abandon() noexcept {
  error_.keep(nullptr);
  drain();
  error_.take();
}

MeasurementByRank Job::measure(double flops, const std::function<void()>& graph, const Overlap& overlap) {
  if (!overlap.with_earlier_tasks) wait();
  Counters& c = counters_;
  c.cpu_tasks = c.cuda_tasks = c.opencl_tasks = c.bytes_to_gpu = c.bytes_from_gpu = 0;
  c.flops = 0;
  c.math = Math::strict;
  c.expected_flops = flops / ranks().count();
  for (const Seat& seat : seats_) seat.device->memory().take_peak(id());

  ranks().take_traffic();
  host_memory().take_peak();
  if (is_recording() && !std::exchange(has_measured_, true)) mark_trace(call_begins);
  if (is_recording()) mark_trace(graph_begins);
  if (log_ != nullptr) log_->set_timed(true);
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
  if (overlap.epilogue) overlap.epilogue();
  wait();
  const auto start = overlap.with_earlier_tasks ? c.first_start.load() : called;
  const auto end = ranks().count() == 1 ? std::max(submitted, c.last_end.load()) : Counters::Clock::now();
  if (is_recording()) mark_trace(graph_ends);
  if (log_ != nullptr) log_->set_timed(false);
  c.expected_flops = 0;

  Measurement own{std::chrono::duration<double>(end - start).count(),
                  c.cpu_tasks,
                  c.cuda_tasks,
                  c.opencl_tasks,
                  c.bytes_to_gpu,
                  c.bytes_from_gpu};
  own.math = c.math;
  for (const Seat& seat : seats_)
    own.gpu_peak_bytes = std::max(own.gpu_peak_bytes, seat.device->memory().take_peak(id()));
  struct OfRank : Measurement {
    Ranks::Traffic traffic;
    Index host_peak_bytes;
  };
  MeasurementByRank total;
  for (const OfRank& rank :
       ranks().gather(std::vector{OfRank{own, ranks().take_traffic(), host_memory().take_peak()}})) {
    if (ranks().uses_mpi()) {
      total.bytes_sent.push_back(rank.traffic.sent);
      total.bytes_received.push_back(rank.traffic.received);
      total.host_peak_bytes.push_back(rank.host_peak_bytes);
    }
    total.seconds = std::max(total.seconds, rank.seconds);
    total.math = std::max(total.math, rank.math);
    total.cpu_tasks += rank.cpu_tasks;
    total.cuda_tasks += rank.cuda_tasks;
    total.opencl_tasks += rank.opencl_tasks;
    total.bytes_to_gpu += rank.bytes_to_gpu;
    total.bytes_from_gpu += rank.bytes_from_gpu;
    total.gpu_peak_bytes = std::max(total.gpu_peak_bytes, rank.gpu_peak_bytes);
  }
  return total;
}

std::optional<double> Job::progress() const {
  const double expected = counters_.expected_flops;
  if (expected == 0) return std::nullopt;
  return std::min(1.0, counters_.flops / expected);
}

}  // namespace starla::core
