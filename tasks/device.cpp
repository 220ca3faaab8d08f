#include "tasks/device.hpp"

#include <starpu.h>

#include <algorithm>

#include "codelets/backend/gpu_driver.hpp"
#include "codelets/base/errors.hpp"
#include "tasks/room.hpp"
#include "tasks/system/first_error.hpp"

namespace starla::core {
namespace {

/// An OpenCL device has one queue. It holds the operands of as many tasks as StarPU's pipeline can.
constexpr Index longest_opencl_pipeline = 4;
/// With fewer streams, none can be spared for the critical path.
constexpr Index least_streams_for_lanes = 3;
constexpr auto no_workspace = "the GPU has no memory left for a workspace";

template <class F> void run_on_worker(int worker, F work) {
  auto id = static_cast<unsigned>(worker);
  starpu_execute_on_specific_workers([](void* f) { (*static_cast<F*>(f))(); }, &work, 1, &id, "set-up");
}

}  // namespace

Device::Device(int place, unsigned node, const GpuProperties& properties, Limit limit, Site site)
    : place_(place),
      node_(node),
      properties_(properties),
      limit_(limit),
      site_(std::move(site)),
      budget_(std::min(limit.bytes, properties.memory)) {
  for (int worker = 0; worker < static_cast<int>(starpu_worker_get_count()); ++worker) {
    if (starpu_worker_get_memory_node(worker) == node) streams_.emplace_back().worker = worker;
  }
}

Index Device::streams() const { return is_opencl() ? longest_opencl_pipeline : std::ssize(streams_); }
Index Device::full_workspace() const { return stream_workspace(budget_); }
Index Device::lean_workspace() const { return std::min(full_workspace(), Index{8} << 20); }

void Device::open(Gate* gate) {
  const std::scoped_lock lock(mutex_);
  if (is_opencl())
    open_opencl();
  else
    open_cuda(gate);
  if (!resize_workspaces(lean_workspace(), true)) throw ResourceError(no_workspace);
  is_open_ = true;
}

// After a failure this may be called again, so each step is taken only once.
void Device::open_cuda([[maybe_unused]] Gate* gate) {
#ifdef STARLA_CUDA
  const int device = properties_.device;
  if (gate != nullptr && !driver_) driver_.emplace(device, *gate);
  // MPI shares GPU memory between processes by cuIpcGetMemHandle, which refuses the blocks of a pool.
  if (!memory_ && !site_.is_reached_by_mpi) pool_ = GpuPool::on(device);
  if (!memory_ && pool_) {
    memory_.emplace(
        GpuMemory::Driver{std::bind_front(&GpuPool::free_memory, pool_), std::bind_front(&GpuPool::allocate, pool_),
                          std::bind_front(&GpuPool::release, pool_), std::bind_front(&GpuPool::trim, pool_)});
  } else if (!memory_) {
    memory_.emplace(GpuMemory::Driver{std::bind_front(gpu_driver::free_memory, device),
                                      std::bind_front(gpu_driver::allocate, device),
                                      std::bind_front(gpu_driver::release, device)});
  }
  update_budget();
  FirstError error;
  for (Stream& stream : streams_) {
    if (stream.cuda) continue;
    run_on_worker(stream.worker, [&] {
      keep_thread_to(site_.threads);
      stream.handle = starpu_cuda_get_local_stream();
      error.guard([&] { stream.cuda = std::make_shared<Gpu>(stream.handle, properties_); });
    });
  }
  if (const std::exception_ptr failure = error.take()) std::rethrow_exception(failure);
#endif
}

void Device::open_opencl() {
#ifdef STARLA_OPENCL
  cl_command_queue queue = nullptr;
  starpu_opencl_get_queue(starpu_memory_node_get_devid(node_), &queue);
  opencl_ = std::make_shared<Opencl>(queue);
  memory_.emplace(GpuMemory::Driver{std::bind_front(&Opencl::free_memory, opencl_),
                                    std::bind_front(&Opencl::allocate, opencl_),
                                    std::bind_front(&Opencl::release, opencl_)});
  update_budget();
#endif
}

void Device::stop_workers() {
  for (Stream& stream : streams_) {
    if (stream.cuda) run_on_worker(stream.worker, [&] { stream.cuda.reset(); });
  }
  driver_.reset();
}

void Device::close() {
  memory_.reset();
  pool_.reset();
  opencl_.reset();
}

void Device::open_to(const Device& peer) const {
  if (pool_) pool_->open_to(peer.properties_.device);
}

int Device::enter(JobId job) {
  const std::scoped_lock lock(mutex_);
  ++jobs_;
  memory_->open_account(job);
  const auto least_used = std::ranges::min_element(streams_, {}, [](const Stream& s) { return s.owners.load(); });
  ++least_used->owners;
  return static_cast<int>(least_used - streams_.begin());
}

void Device::leave(JobId job, int stream) {
  const std::scoped_lock lock(mutex_);
  --streams_[stream].owners;
  memory_->close_account(job);
  if (--jobs_ == 0) release_old_workspaces();
}

// Returning the blocks and taking them again costs about half a millisecond, which a small job would feel.
void Device::return_spares() {
  if (memory_->returnable_bytes() <= budget_ / 64) return;
  const std::scoped_lock lock(mutex_);
  if (jobs_ == 0 && workspace_ > lean_workspace()) resize_workspaces(lean_workspace(), true);
  memory_->free_spares();
}

void Device::review_budget() {
  const std::scoped_lock lock(mutex_);
  if (jobs_ == 0) update_budget();
}

void Device::update_budget() {
  const Index reachable = memory_->within_reach() / limit_.sharers;
  const Index left_to_libraries = std::min(reachable / 4, reachable / 50 + (Index{512} << 20));
  budget_ = std::min(limit_.bytes, reachable - left_to_libraries);
  if (workspace_ > 2 * full_workspace()) resize_workspaces(full_workspace(), true);
  // A budget below the workspaces is refused later, by a job that knows the least it needs.
  memory_->set_budget(std::max<Index>(budget_ - workspace_bytes(), 0));
}

void Device::use_full_workspaces(const std::function<void()>& drain) {
  if (workspace_ >= full_workspace()) return;
  drain();
  const std::scoped_lock lock(mutex_);
  if (!resize_workspaces(full_workspace(), jobs_ == 1)) throw ResourceError(no_workspace);
}

void Device::trim() {
  const std::scoped_lock lock(mutex_);
  if (workspace_ > lean_workspace()) resize_workspaces(lean_workspace(), true);
  memory_->trim();
}

// Unless the GPU is idle, each worker takes up its new workspace itself, and queued kernels may still use the old one.
bool Device::resize_workspaces(Index bytes, bool is_idle) {
  const Index each = bytes * streams() / std::ssize(streams_);
  for (Stream& stream : streams_) {
    if (stream.workspace_bytes == each) continue;
    std::byte* const fresh = memory_->allocate_workspace(each);
    if (fresh == nullptr) return false;
    if (stream.workspace != nullptr) old_workspaces_.push_back(stream.workspace);
    stream.workspace = fresh;
    stream.workspace_bytes = each;
    stream.has_new_workspace = true;
    workspace_ = std::min(workspace_.load(), bytes);
    if (!is_idle) continue;
    take_up_workspace(stream);
    release_old_workspaces();
  }
  workspace_ = bytes;
  return true;
}

void Device::take_up_workspace([[maybe_unused]] Stream& stream) {
  if (!stream.has_new_workspace.exchange(false)) return;
#ifdef STARLA_CUDA
  if (stream.cuda) stream.cuda->set_workspace(stream.workspace, stream.workspace_bytes);
#endif
#ifdef STARLA_OPENCL
  if (opencl_) opencl_->set_workspace(stream.workspace, stream.workspace_bytes);
#endif
}

void Device::release_old_workspaces() {
  for (std::byte* const old : std::exchange(old_workspaces_, {})) memory_->release_workspace(old);
}

Gpu& Device::cuda_of(int worker) {
  Stream& stream = *std::ranges::find(streams_, worker, &Stream::worker);
  take_up_workspace(stream);
  return *stream.cuda;
}

Opencl& Device::opencl_of_worker() {
  take_up_workspace(streams_.front());
  return *opencl_;
}

// Jobs keep off each other's own streams, where one long kernel would hold up a whole chain of short ones.
void Device::add_workers(WorkerSet& workers, Lane lane, int own_stream) const {
  const Stream& own = streams_[own_stream];
  const bool has_lanes = std::ssize(streams_) >= least_streams_for_lanes;
  bool has_others = false;
  for (const Stream& stream : streams_) {
    if (has_lanes && (lane == Lane::critical || stream.owners > 0)) continue;
    workers.add(stream.worker);
    has_others = true;
  }
  if (lane != Lane::bulk || !has_others) workers.add(own.worker);
}

void Device::follow(CUstream_st* stream) const {
  std::vector<CUstream_st*> followers;
  followers.reserve(streams_.size());
  for (const Stream& own : streams_) followers.push_back(own.handle);
  gpu_driver::order_after(properties_.device, stream, followers);
}

}  // namespace starla::core
