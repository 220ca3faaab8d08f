// The runtime's GPUs: their streams, workspaces and budgets.
#include <fmt/format.h>
#include <starpu.h>

#include <algorithm>
#include <functional>

#include "codelets/backend/gpu_driver.hpp"
#include "codelets/base/errors.hpp"
#include "tasks/memory/gpu_pool.hpp"
#include "tasks/room.hpp"
#include "tasks/runtime.hpp"
#include "tasks/starpu/workers.hpp"

namespace starla::core {
namespace {

constexpr Index lean_workspace = Index{8} << 20;
constexpr auto no_workspace = "the GPU has no memory left for a workspace";

/// The caller has given data on these GPUs, so tiles must fit there. Only the thread that keeps the runtime awake uses
/// it.
std::set<int> gpus_with_arrays;

/// Of each stream of a GPU that takes no share of the work.
Index idle_workspace(Index budget) { return std::min(stream_workspace(budget), lean_workspace); }

std::vector<std::uint32_t> workers_of_host_and(unsigned node, bool first, bool others) {
  std::vector<std::uint32_t> mask(starpu_worker_get_count() / 32 + 1);
  for (int worker = 0, streams = 0; worker < static_cast<int>(starpu_worker_get_count()); ++worker) {
    const bool is_stream = starpu_worker_get_memory_node(worker) == node;
    if (starpu_worker_get_type(worker) == STARPU_CPU_WORKER || (is_stream && (streams++ == 0 ? first : others)))
      mask[worker / 32] |= 1U << worker % 32;
  }
  return mask;
}

GpuMemory::Driver cuda_driver_for(int device) {
  const std::shared_ptr<GpuPool> pool = GpuPool::on(device);
  if (!pool) {
    return {std::bind_front(gpu_driver::free_memory, device), std::bind_front(gpu_driver::allocate, device),
            std::bind_front(gpu_driver::release, device)};
  }
  for (unsigned node = 0; node < starpu_memory_nodes_get_count(); ++node) {
    if (starpu_node_get_kind(node) == STARPU_CUDA_RAM) pool->open_to(starpu_memory_node_get_devid(node));
  }
  return {std::bind_front(&GpuPool::free_memory, pool), std::bind_front(&GpuPool::allocate, pool),
          std::bind_front(&GpuPool::release, pool), std::bind_front(&GpuPool::trim, pool)};
}

template <class F> void on_each_gpu_worker(F work) {
  starpu_execute_on_each_worker_ex([](void* f) { (*static_cast<F*>(f))(starpu_worker_get_id()); }, &work, STARPU_CUDA,
                                   "set-up");
}

}  // namespace

int Runtime::gpu_with(int device, const char* what) const {
  const std::vector<GpuProperties>& gpus = machine().gpus;
  const auto gpu = std::ranges::find(gpus, device, &GpuProperties::device);
  if (gpu == gpus.end()) throw ResourceError(fmt::format("{} is on GPU {}, which Starla does not use", what, device));
  return *gpus_with_arrays.insert(static_cast<int>(gpu - gpus.begin())).first;
}

std::vector<GpuProperties> Runtime::find_gpus(const Settings& settings) {
  if (settings.gpus == 0) return {};
  if (settings.backend == Backend::opencl) return find_opencl_gpus(settings);
  const bool is_demanded = settings.backend == Backend::cuda;
  std::vector<GpuProperties> visible;
  try {
    visible = gpu_driver::devices();
  } catch (const ResourceError& error) {
    if (settings.gpus || is_demanded) throw;
    machine_.warnings.emplace_back(error.what());
  }
  if (visible.empty() && is_demanded)
    throw ResourceError(built_with_cuda ? "CUDA finds no GPU" : "this build has no CUDA");
  if (visible.empty()) return find_opencl_gpus(settings);
  if (gpu_driver::has_libraries()) return visible;
  constexpr auto remedy =
      "the GPU needs cuBLAS and cuSOLVER; pip install 'starla[cuda]', or name their folder in STARLA_CUDA_LIBRARIES";
  if (settings.gpus || is_demanded) throw ResourceError(remedy);
  machine_.warnings.emplace_back(remedy);
  return {};
}

void Runtime::start_gpus() {
  Capacity& capacity = machine_.capacity;
  if (capacity.gpus == 0) return;
  const bool is_cuda = machine_.backend == Backend::cuda;
  const std::vector<GpuProperties> present = is_cuda ? gpu_driver::devices() : std::vector<GpuProperties>();
  for (unsigned node = 0; node < starpu_memory_nodes_get_count(); ++node) {
    if (starpu_node_get_kind(node) != (is_cuda ? STARPU_CUDA_RAM : STARPU_OPENCL_RAM)) continue;
    if (is_cuda) {
      const int device = starpu_memory_node_get_devid(node);
      gpu_memory_.try_emplace(node, cuda_driver_for(device));
      machine_.gpus.push_back(present[device]);
      capacity.gpu_rates.include(present[device]);
    } else {
      start_opencl(node);
    }
    gpu_nodes_.push_back(node);
    capacity.has_fast_fp64_mma &= machine_.gpus.back().has_fast_fp64_mma;
  }
  capacity.gpus = std::ssize(gpu_nodes_);
  capacity.has_all_bodies = is_cuda;
  // An OpenCL device has one queue. It holds the operands of as many tasks as StarPU's pipeline can.
  constexpr Index longest_pipeline = 4;
  capacity.streams = is_cuda ? starpu_cuda_worker_get_count() / capacity.gpus : longest_pipeline;
  const bool has_no_lanes = !is_cuda || capacity.streams < 3;
  for (const unsigned node : gpu_nodes_) {
    for (const auto& [first, others] : {std::pair(true, has_no_lanes), {has_no_lanes, true}, {true, true}})
      worker_masks_.push_back(workers_of_host_and(node, first, others));
  }
  gpus_with_arrays.clear();
  review_gpu_budget();
  if (is_cuda) start_streams(present);
  if (!failed_ && !resize_workspaces(std::min(full_workspace_, lean_workspace))) throw ResourceError(no_workspace);
}

void Runtime::start_streams([[maybe_unused]] const std::vector<GpuProperties>& present) {
#ifdef STARLA_CUDA
  gpu_of_worker_.resize(starpu_worker_get_count());
  on_each_gpu_worker([&](int worker) {
    guard([&] {
      gpu_of_worker_[worker] =
          std::make_shared<Gpu>(starpu_cuda_get_local_stream(), present[starpu_worker_get_devid(worker)]);
    });
  });
  if (failed_) return;
  streams_of_gpu_.resize(gpu_nodes_.size());
  for (int worker = 0; worker < std::ssize(gpu_of_worker_); ++worker) {
    const auto gpu = std::ranges::find(gpu_nodes_, starpu_worker_get_memory_node(worker)) - gpu_nodes_.begin();
    if (gpu_of_worker_[worker]) streams_of_gpu_[gpu].push_back(gpu_of_worker_[worker]->stream());
  }
#endif
}

void Runtime::stop_gpus() {
  if (!gpu_of_worker_.empty()) on_each_gpu_worker([&](int worker) { gpu_of_worker_[worker].reset(); });
}

// Other programs, and other libraries in this one, take and free GPU memory between calls.
void Runtime::review_gpu_budget() {
  if (gpu_memory_.empty()) return;
  Capacity& capacity = machine_.capacity;
  std::vector<Index>& budgets = machine_.gpu_budgets;
  budgets.clear();
  for (const unsigned node : gpu_nodes_) {
    const Index reachable = gpu_memory(node).within_reach() / gpu_sharers_;
    const Index left_to_libraries = std::min(reachable / 4, reachable / 50 + (Index{512} << 20));
    budgets.push_back(std::min(gpu_limit_, reachable - left_to_libraries));
  }
  const std::vector<int> before = working_gpus_;
  choose_working_gpus();
  capacity.gpus = std::ssize(working_gpus_);
  capacity.gpu_memory = gpu_limit_;
  for (const int gpu : working_gpus_) capacity.gpu_memory = std::min(capacity.gpu_memory, budgets[gpu]);
  full_workspace_ = stream_workspace(capacity.gpu_memory);
  if (workspace_ > 0 && working_gpus_ != before) resize_workspaces(std::min(full_workspace_, lean_workspace));
  if (workspace_ > 2 * full_workspace_) resize_workspaces(full_workspace_);
  capacity.gpu_workspace = capacity.streams * std::max(full_workspace_, workspace_);
  for (int gpu = 0; gpu < std::ssize(budgets); ++gpu) {
    const bool is_working = std::ranges::count(working_gpus_, gpu) > 0;
    const Index workspaces = is_working ? capacity.gpu_workspace : capacity.streams * idle_workspace(budgets[gpu]);
    // A budget below the workspaces is refused later, by a job that knows the least it needs.
    gpu_memory(gpu_nodes_[gpu]).set_budget(std::max<Index>(budgets[gpu] - workspaces, 0));
  }
}

// Graphs give each GPU an equal share, so one with little memory left would have all of them stream.
void Runtime::choose_working_gpus() {
  const std::vector<Index>& budgets = machine_.gpu_budgets;
  const Index least = uses_cuda() && honours_worker_lists(machine_.scheduler) ? std::ranges::max(budgets) / 4 : 0;
  const auto can_work = [&](int gpu) { return budgets[gpu] >= least || gpus_with_arrays.contains(gpu); };
  std::vector<int> working;
  for (int gpu = 0; gpu < std::ssize(budgets); ++gpu) {
    if (can_work(gpu)) working.push_back(gpu);
  }
  if (working == working_gpus_) return;
  working_gpus_ = working;
  working_workers_.assign(worker_masks_.front().size(), 0);
  for (const std::string& warning : std::exchange(working_warnings_, {})) std::erase(machine_.warnings, warning);
  for (int gpu = 0; gpu < std::ssize(budgets); ++gpu) {
    if (can_work(gpu)) {
      std::ranges::transform(working_workers_, workers_beside(gpu, true, true), working_workers_.begin(),
                             std::bit_or());
    } else {
      machine_.warnings.push_back(working_warnings_.emplace_back(
          fmt::format("GPU {} has only {} to spare, so the others do the work", machine_.gpus[gpu].device,
                      format_bytes(static_cast<double>(budgets[gpu])))));
    }
  }
}

void Runtime::use_full_workspaces() {
  if (workspace_ >= full_workspace_) return;
  drain();
  guard([&] {
    if (!resize_workspaces(full_workspace_)) throw ResourceError(no_workspace);
  });
}

bool Runtime::resize_workspaces(Index bytes) {
  for (const auto& [node, device] : opencl_of_node_) {
    std::byte* const memory = gpu_memory(node).replace_workspace(0, capacity().streams * bytes);
    if (memory == nullptr) return false;
    device->set_workspace(memory, capacity().streams * bytes);
    workspace_ = std::min(workspace_, bytes);
  }
#ifdef STARLA_CUDA
  for (int worker = 0; worker < std::ssize(gpu_of_worker_); ++worker) {
    if (!gpu_of_worker_[worker]) continue;
    const unsigned node = starpu_worker_get_memory_node(worker);
    const auto gpu = std::ranges::find(gpu_nodes_, node) - gpu_nodes_.begin();
    const bool is_working = std::ranges::count(working_gpus_, gpu) > 0;
    if (!is_working && bytes > lean_workspace) continue;
    const Index own = is_working ? bytes : idle_workspace(machine_.gpu_budgets[gpu]);
    std::byte* const memory = gpu_memory(node).replace_workspace(worker, own);
    if (memory == nullptr && (is_working || workspace_ == 0)) return false;
    if (memory != nullptr) gpu_of_worker_[worker]->set_workspace(memory, own);
    workspace_ = std::min(workspace_, bytes);
  }
#endif
  workspace_ = bytes;
  return true;
}

void Runtime::give_back_spares() {
  pause();
  if (uses_cuda()) gpu_driver::ignore_captures();
  if (workspace_ > lean_workspace) resize_workspaces(lean_workspace);
  for (auto& [node, memory] : gpu_memory_) memory.trim();
  host_memory_->free_spares();
}

void Runtime::return_gpu_memory() {
  // Returning the blocks and taking them again costs about half a millisecond, which a small call would feel.
  const auto is_worth_it = [&](auto& entry) { return entry.second.returnable_bytes() > capacity().gpu_memory / 64; };
  if (std::ranges::none_of(gpu_memory_, is_worth_it)) return;
  if (workspace_ > lean_workspace) resize_workspaces(lean_workspace);
  for (auto& [node, memory] : gpu_memory_) memory.free_spares();
}

void Runtime::follow(Index gpu, CUstream_st* stream) {
  gpu_driver::order_after(machine_.gpus[gpu].device, stream, streams_of_gpu_[gpu]);
}

Gpu& Runtime::gpu_of_this_worker() { return *gpu_of_worker_[starpu_worker_get_id()]; }

}  // namespace starla::core
