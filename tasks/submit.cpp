#include "tasks/submit.hpp"

#include <fmt/format.h>
#include <starpu.h>

#include <algorithm>
#include <limits>

#include "codelets/backend/gpu_driver.hpp"
#include "codelets/base/errors.hpp"
#include "codelets/opencl/opencl.hpp"
#include "tasks/cost_model.hpp"
#include "tasks/graph_log.hpp"
#include "tasks/runtime.hpp"
#include "tasks/starpu/tile_memory.hpp"
#include "tasks/starpu/workers.hpp"
#include "tasks/stop_early.hpp"

namespace starla::core::detail {
namespace {

/// What StarPU's threads need to know of a task. It lasts until the task has ended.
struct Task {
  Job& job;
  const char* name;
  std::unique_ptr<Body> body;
  Load load;
  std::size_t operands;
  bool is_measured, has_gpu_body;
  Math math;
  WorkerSet workers = {};
  Index landing_bytes = 0;  ///< of its operands that other ranks send straight to its GPU
};

thread_local const Job* job_of_running_task = nullptr;

/// Writes out the zeros of a tile of any type, for the task that reads them.
class ZeroFill final : public Body {
 public:
  explicit ZeroFill(const Body& reader) : opencl_bits_(reader.opencl_bits()) {}

  bool has_cuda() const override { return true; }
  int opencl_bits() const override { return opencl_bits_; }
  void cpu(void** buffers) const override { std::memset(tile(buffers).data, 0, tile(buffers).bytes()); }
  void cuda(Gpu& gpu, void** buffers) const override {
    gpu_driver::fill_with_zeros(gpu.stream(), tile(buffers).data, tile(buffers).bytes());
  }
  void opencl([[maybe_unused]] Opencl& device, [[maybe_unused]] void** buffers) const override {
    if constexpr (built_with_opencl) device.fill_with_zeros(tile(buffers).data, tile(buffers).bytes());
  }

 private:
  static const TileBuffer& tile(void** buffers) { return *static_cast<TileBuffer*>(buffers[0]); }

  int opencl_bits_;
};

template <class F> void run_body(const Task& task, std::atomic<Index>& tasks_of_its_kind, F body) {
  Counters& counters = task.job.counters();
  ++task.job.runtime().activity().started_tasks;
  if (task.is_measured) ++tasks_of_its_kind;
  if (task.is_measured && !counters.has_begun.exchange(true)) counters.first_start = Counters::Clock::now();
  job_of_running_task = &task.job;
  interrupt_flag = &task.job.interrupt_flag();
  task.job.guard([&] {
    throw_if_interrupted();
    const ProfilerRange range(task.name);
    body();
  });
  job_of_running_task = nullptr;
  interrupt_flag = nullptr;
}

Device& device_of_this_worker() { return Runtime::current().gpus().on_node(starpu_worker_get_local_memory_node()); }

void run_on_cpu(void** buffers, void* argument) {
  const Task& task = *static_cast<Task*>(argument);
  run_body(task, task.job.counters().cpu_tasks, [&] {
    for (std::size_t k = 0; k < task.operands; ++k) require_memory(*static_cast<TileBuffer*>(buffers[k]));
    task.body->cpu(buffers);
  });
  for (std::size_t k = 0; k < task.operands; ++k) static_cast<TileBuffer*>(buffers[k])->page_out();
}

[[maybe_unused]] void run_on_gpu(void** buffers, void* argument) {
  const Task& task = *static_cast<Task*>(argument);
  run_body(task, task.job.counters().cuda_tasks, [&] {
    Gpu& gpu = device_of_this_worker().cuda_of(starpu_worker_get_id());
    gpu.allow(task.math);
    task.body->cuda(gpu, buffers);
    if (gpu.taken_math() != Math::strict) task.job.counters().math = gpu.taken_math();
  });
}

void run_on_opencl(void** buffers, void* argument) {
  const Task& task = *static_cast<Task*>(argument);
  if (!task.has_gpu_body) return run_on_cpu(buffers, argument);
  run_body(task, task.job.counters().opencl_tasks,
           [&] { task.body->opencl(device_of_this_worker().opencl_of_worker(), buffers); });
}

void finish(void* argument) {
  std::unique_ptr<Task> task(static_cast<Task*>(argument));
  Job& job = task->job;
  ++job.runtime().activity().ended_tasks;
  ++job.counters().ended_tasks;
  if (task->is_measured) {
    job.counters().flops += task->load.cost.flops;
    job.counters().last_end = Counters::Clock::now();
  }
  job.end_landing(task->landing_bytes);
  task.reset();  // its body may refer to what the job's thread frees next
  job.end_work();
}

double microseconds(starpu_task* submitted, starpu_perfmodel_arch* arch, unsigned /*implementation*/) {
  const Task& task = *static_cast<Task*>(submitted->cl_arg);
  // The scheduler must not queue the tasks of other jobs behind one that may take any time.
  constexpr double very_long = 1000;
  if (task.body->may_block()) return 1e6 * very_long;
  return 1e6 * (arch->devices[0].type == STARPU_CPU_WORKER ? cpu_seconds(task.load) : gpu_seconds(task.load));
}

struct Codelet {
  starpu_codelet codelet{};
  starpu_perfmodel model{};
};

/// Traces show the name.
starpu_codelet* codelet_named(const char* name, bool has_gpu_body) {
  // StarPU uses them until it stops, which may be after the static variables have ended.
  static auto& codelets = *new std::map<std::pair<std::string_view, bool>, Codelet>;
  static auto& mutex = *new std::mutex;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = codelets.try_emplace({name, has_gpu_body});
  auto& [codelet, model] = entry->second;
  if (is_new) {
    model.type = STARPU_PER_ARCH;
    model.arch_cost_function = microseconds;
    model.symbol = name;
    codelet.name = name;
    codelet.color = task_colour(name);
    codelet.model = &model;
    codelet.nbuffers = STARPU_VARIABLE_NBUFFERS;
    codelet.cpu_funcs[0] = run_on_cpu;
    codelet.specific_nodes = has_gpu_body ? 0 : 1;
    std::ranges::fill(codelet.nodes, STARPU_MAIN_RAM);
#ifdef STARLA_CUDA
    codelet.cuda_funcs[0] = run_on_gpu;
    codelet.cuda_flags[0] = STARPU_CUDA_ASYNC;
#endif
    if constexpr (built_with_opencl) {
      codelet.opencl_funcs[0] = run_on_opencl;
      codelet.opencl_flags[0] = STARPU_OPENCL_ASYNC;
    }
  }
  return &codelet;
}

bool replaces_all(const Operand& operand) {
  return operand.access >= Access::write && operand.shape == operand.handle->layout().shape;
}

// StarPU lets only readers run side by side, so the tasks that write the parts of a tile pass for those.
starpu_data_access_mode mode_of(const Operand& operand) {
  if (operand.access == Access::read || (operand.access == Access::write_part && !replaces_all(operand)))
    return STARPU_R;
  return operand.handle->overwrite() && !replaces_all(operand) ? STARPU_RW : STARPU_W;
}

Load load_of(Cost cost, std::span<const Operand> operands) {
  Load load{.cost = cost};
  for (const auto* operand = operands.data(); operand != operands.data() + operands.size(); ++operand) {
    const TileBuffer& tile = operand->handle->layout();
    load.touched_bytes += operand->shape.size() * tile.element_bytes;
    const auto same_tile = [&](const Operand& other) { return other.handle == operand->handle; };
    if (std::none_of(operands.data(), operand, same_tile)) load.held_bytes += tile.bytes();
  }
  return load;
}

/// That of the largest operand, so that the least data moves. Among equals, a written one counts.
int home_gpu(Priority priority, std::span<const Operand> operands) {
  if (priority.gpu >= 0) return priority.gpu;
  const auto weight = [](const Operand& operand) {
    return std::pair(operand.shape.size() * operand.handle->layout().element_bytes, operand.access != Access::read);
  };
  return std::ranges::max_element(operands, {}, weight)->handle->gpu();
}

using Seats = std::span<const Job::Seat>;

/// A task runs on a CPU or on its GPU. One that has no GPU of its own may run on any that share the job's work. This
/// returns the GPUs that it may run on.
Seats choose_workers(starpu_task& task, WorkerSet& workers, const Cost& cost, Priority priority,
                     std::span<const Operand> operands) {
  Job& own = job();
  GpuSet& gpus = own.runtime().gpus();
  const int share = own.gpus() > 1 ? home_gpu(priority, operands) : 0;
  Seats seats = std::span(own.seats()).first(own.gpus());
  if (cost.gpu)
    seats = {&own.seat_on(gpus[*cost.gpu]), 1};
  else if (share >= 0 && !seats.empty())
    seats = seats.subspan(share % seats.size(), 1);
  if (!honours_worker_lists(own.machine().scheduler)) {
    task.execute_on_a_specific_worker = cost.gpu && gpus.size() > 1 ? 1 : 0;
    task.workerid = cost.gpu ? seats.front().device->first_worker() : 0;
    return seats;
  }
  workers = own.runtime().cpu_workers();
  for (const auto& [device, stream] : seats)
    device->add_workers(workers, share >= 0 ? priority.lane : Lane::any, stream);
  task.workerids = workers.bits.data();
  task.workerids_len = workers.bits.size();
  return seats;
}

/// Has a GPU-aware MPI receive a task's operands into the memory of its GPU, as far as there is room.
void land_operands(Task& task, const Device& gpu, std::span<const Operand> operands) {
  if (!gpu.site().is_reached_by_mpi) return;
  for (const Operand& operand : operands) {
    const TileBuffer& tile = operand.handle->layout();
    const bool arrives = operand.access == Access::read && job().ranks().lacks_copy(operand.handle->data());
    if (!arrives || !job().begin_landing(tile.bytes())) continue;
    task.landing_bytes += tile.bytes();
    tile.use->landing_node = static_cast<int>(gpu.node());
  }
}

/// The first tasks of a job go ahead of those of older jobs, so that a small job does not wait for a large one to end.
int priority_among_jobs(Priority priority) {
  constexpr Index most = std::numeric_limits<int>::max() / 4, first_tasks = 64;
  const bool goes_ahead = job().runtime().jobs().running_jobs() > 1 && job().counters().submitted_tasks < first_tasks;
  return static_cast<int>(std::clamp(priority.value, -most, most) + (goes_ahead ? 2 * most : 0));
}

/// The first time, OpenCL's devices compile and time the kernels for this precision.
bool can_run_on_gpu(const Body& body, const Cost& cost) {
  if (job().machine().backend != Backend::opencl) return body.has_cuda();
  GpuSet& gpus = job().runtime().gpus();
  if (body.opencl_bits() == 0 || gpus.empty()) return false;
  if (body.opencl_bits() == 64 && !gpus.has_opencl_fp64()) {
    if (cost.flops > 0) job().counters().has_missed_fp64 = true;
    return false;
  }
  job().guard([&] { gpus.prepare_opencl(body.opencl_bits()); });
  return true;
}

}  // namespace

void submit(const char* name, Priority priority, Cost cost, std::span<const Operand> operands,
            std::unique_ptr<Body> body) {
  stop_early_if_needed();
  const bool uses_opencl = job().machine().backend == Backend::opencl;
  const bool has_gpu_body = can_run_on_gpu(*body, cost);
  if (cost.workers == Workers::any && has_gpu_body) cost.workers = job().task_settings().workers;
  for (const Operand& operand : operands) {
    if (operand.handle->value() != Value::zero || replaces_all(operand)) continue;
    const std::array whole{Operand{operand.handle, Access::write, operand.handle->layout().shape}};
    submit("zero", priority, {.workers = has_gpu_body ? cost.workers : Workers::any}, whole,
           std::make_unique<ZeroFill>(*body));
  }
  const Load load = load_of(cost, operands);
  const Capacity& capacity = job().capacity();
  if (capacity.gpus > 0 && has_gpu_body && cost.workers != Workers::cpus &&
      load.held_bytes > capacity.gpu_tile_memory()) {
    throw ResourceError(fmt::format("one {} task needs a GPU memory budget of at least {}", name,
                                    format_bytes(static_cast<double>(load.held_bytes + capacity.gpu_workspace))));
  }
  if (GraphLog* const log = job().graph_log()) {
    std::vector<GraphLog::Use> uses;
    for (const Operand& operand : operands)
      uses.push_back({operand.handle, mode_of(operand), operand.access != Access::read});
    return log->task(name, priority.value, cost.gpu.value_or(home_gpu(priority, operands)), job().task_settings().step,
                     load, uses);
  }
  if (cost.workers != Workers::gpus) Runtime::want_cpus();
  job().wait_for_task_window();

  starpu_task* task = starpu_task_create();
  task->cl = codelet_named(name, has_gpu_body);
  if (!has_gpu_body && capacity.cpus > 0) task->where = STARPU_CPU;
  task->flops = cost.flops;
  task->tag_id = static_cast<starpu_tag_t>(job().task_settings().stage);
  if (cost.workers == Workers::cpus) task->where = STARPU_CPU;
  if (cost.workers == Workers::gpus) task->where = uses_opencl ? STARPU_OPENCL : STARPU_CUDA;
  task->priority = priority_among_jobs(priority);
  for (const Operand& operand : operands) {
    operand.handle->note_use();
    task->handles[task->nbuffers] = operand.handle->data();
    task->modes[task->nbuffers++] = mode_of(operand);
  }
  const auto writes = [](const Operand& operand) { return operand.access != Access::read; };
  const int rank = std::find_if(operands.begin(), operands.end(), writes)->handle->owner();
  if (rank == job().ranks().rank()) {
    auto own = std::make_unique<Task>(Task{job(), name, std::move(body), load, operands.size(), job().is_measuring(),
                                           has_gpu_body, ArithmeticScope::current()});
    const Seats seats =
        job().runtime().gpus().empty() ? Seats() : choose_workers(*task, own->workers, cost, priority, operands);
    if (!seats.empty() && has_gpu_body && cost.workers != Workers::cpus)
      land_operands(*own, *seats[0].device, operands);
    task->cl_arg = task->callback_arg = own.release();
    task->callback_func = finish;
    ++job().counters().submitted_tasks;
    job().begin_work();
  }
  if (job().ranks().submit(task, rank) == 0) return;
  job().end_work();
  throw ResourceError(fmt::format("no worker can run a {} task", name));
}

}  // namespace starla::core::detail

namespace starla::core {

std::thread::id submitting_thread() {
  return detail::job_of_running_task != nullptr ? detail::job_of_running_task->thread() : std::this_thread::get_id();
}

// StarPU's steps are common to all threads, but a job that is traced runs alone.
Step::Step(Index number) : before_(std::exchange(job().task_settings().step, number)) {
  if (job().is_recording()) starpu_iteration_push(number);
}

StageScope::StageScope(AlgorithmStage stage)
    : before_(std::exchange(job().task_settings().stage, stage)), range_(stage_names[static_cast<int>(stage)]) {}

StageScope::~StageScope() { job().task_settings().stage = before_; }

Step::~Step() {
  if (job().is_recording()) starpu_iteration_pop();
  job().task_settings().step = before_;
}

}  // namespace starla::core
