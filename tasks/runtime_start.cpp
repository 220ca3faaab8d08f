// Starts and stops the runtime.
#include <fmt/format.h>
#include <hwloc.h>
#include <sched.h>
#include <starpu.h>
#include <unistd.h>

#include <algorithm>

#include "codelets/backend/bundled.hpp"
#include "codelets/backend/gpu_driver.hpp"
#include "codelets/backend/openblas.hpp"
#include "codelets/base/errors.hpp"
#include "tasks/runtime.hpp"
#include "tasks/starpu/calibration.hpp"
#include "tasks/starpu/core_share.hpp"
#include "tasks/starpu/tile_buffer.hpp"
#include "tasks/starpu/tile_memory.hpp"
#include "tasks/starpu/variables.hpp"
#include "tasks/starpu/workers.hpp"
#include "tasks/system/address_space.hpp"

namespace starla::core {
namespace {

std::atomic<Runtime*> running = nullptr;

void validate_settings(const Settings& settings) {
  if (settings.cpus.value_or(0) < 0 || settings.gpus.value_or(0) < 0)
    throw std::invalid_argument("the numbers of CPUs and GPUs cannot be negative");
  if (settings.gpu_memory.value_or(1) <= 0 || settings.host_memory.value_or(1) <= 0)
    throw std::invalid_argument("a memory budget must be positive");
}

void set_starpu_defaults(Environment& environment, bool with_gpus) {
  environment.set_default("STARPU_SCHED", with_gpus ? "dmdas" : "lws");
  environment.set_default("STARPU_NWORKER_PER_CUDA", std::to_string(default_streams));
  environment.set_default("STARPU_SILENT", "1");
  environment.set_default("STARPU_MPI_NOBIND", "1");  // its thread has no core of its own, so it takes any idle one
  environment.set_default("STARPU_MPI_NDETACHED_SEND", "0");  // and starts every ready send when it gets one
  // Graphs say when a tile should go home; StarPU's guesses would only load the bus.
  environment.set_default("STARPU_MINIMUM_CLEAN_BUFFERS", "0");
  environment.set_default("STARPU_TARGET_CLEAN_BUFFERS", "0");
  const Index streams = *Environment::number("STARPU_NWORKER_PER_CUDA");
  if (with_gpus && (streams < 1 || streams > 16))
    throw std::invalid_argument(fmt::format("STARPU_NWORKER_PER_CUDA={} is not a whole number from 1 to 16", streams));
}

void choose_blas_kernel(Environment& environment, std::vector<std::string>& warnings) {
  if (const auto kernel = openblas::better_kernel()) {
    environment.set_default("OPENBLAS_CORETYPE", *kernel);
    openblas::choose_kernel_again();
  }
  if (const auto kernel = openblas::better_kernel()) {
    warnings.push_back(fmt::format(
        "OpenBLAS chose its {} kernel, several times slower than this processor allows; set OPENBLAS_CORETYPE={}",
        openblas::kernel(), *kernel));
  }
}

/// The thread that polls MPI has no core of its own. If it yielded to a worker in a long task, it would wait out that
/// worker's time slice, but after a nap it runs at once. An idle worker yields back.
int pause_polling() {
  Runtime& runtime = Runtime::current();
  const Capacity& capacity = runtime.machine().capacity;
  const bool all_are_busy =
      capacity.gpus == 0 && runtime.activity().running_tasks() >= std::max<Index>(capacity.cpus, 1);
  return all_are_busy ? usleep(50) : sched_yield();
}

}  // namespace

Runtime& Runtime::current() { return *running; }

Runtime::Runtime(const Settings& settings) : ranks_(settings) {
  if (Runtime* none = nullptr; !running.compare_exchange_strong(none, this)) {
    throw std::invalid_argument("a runtime is running already; it lasts as long as any of its matrices");
  }
  const gpu_driver::KeptDevice device(keeps_default_device());
  try {
    start(settings);
    start_resting();
  } catch (...) {
    stop();
    throw;
  }
}

Runtime::~Runtime() {
  const gpu_driver::KeptDevice device(keeps_default_device());
  stop_resting();
  // StarPU cannot stop without MPI, so its workers stay asleep until the program ends.
  if (ranks_.has_ended()) {
    if (recording_) on_trace_failure_("the trace is lost, since MPI was finalised before the runtime had ended");
    running = nullptr;
    return;
  }
  resume();
  stop();
}

void Runtime::prepare(const Settings& settings, const CoreShare& share, const GpuChoice& choice,
                      const std::vector<GpuProperties>& visible) {
  Capacity& capacity = machine_.capacity;
  if (const auto& grid = ranks_.grid(); grid && (grid->rows < 1 || grid->cols < 1 || grid->size() != ranks_.count())) {
    throw std::invalid_argument(
        fmt::format("a grid of {}x{} does not have the {} ranks of this run", grid->rows, grid->cols, ranks_.count()));
  }
  const std::vector<GpuWiring>& wiring = gpus_.find_wiring(visible);
  capacity.cpus = choose_cpus(settings, share, choice, machine_.backend, environment_);
  const bool is_cramped = share.cores() < capacity.gpus + 2 && ranks_.count_on_cores() == 1 &&
                          !ranks_.has_strangers() &&
                          machine_.topology.all_cores >= 2 * share.cores() * ranks_.count_on_node();
  if (ranks_.uses_mpi() && is_cramped) {
    machine_.warnings.push_back(
        fmt::format("the launcher has bound this rank to {} of the node's {} cores; try mpirun --bind-to none, or srun "
                    "--cpus-per-task",
                    share.cores(), machine_.topology.all_cores));
  }
  if (capacity.cpus + capacity.gpus == 0) {
    const std::string cause = machine_.warnings.empty() ? "" : "; " + machine_.warnings.back();
    throw ResourceError("there is no worker: no CPU and no GPU is in use" + cause);
  }
  const Index in_ram = machine_.topology.memory / ranks_.count_on_node();
  const Index available = std::min(in_ram, reserve_address_space(capacity.cpus + capacity.gpus + 1).value_or(in_ram));
  capacity.host_memory =
      std::min(available, chosen(settings.host_memory, "STARPU_LIMIT_CPU_MEM", 1 << 20).value_or(available));
  host_memory_.emplace(capacity.host_memory, settings.scratch, ranks_.count() == 1);
  host_memory_->make_room = [this] {
    return (pinned_pool_ && pinned_pool_->trim()) || (has_job() && job().wait_for_another_job());
  };
  given_task_window_ = Environment::number("STARPU_LIMIT_MAX_SUBMITTED_TASKS");
  set_starpu_defaults(environment_, capacity.gpus > 0);
  if (Environment::number("STARPU_BUS_CALIBRATE") > 0)
    machine_.warnings.emplace_back("STARPU_BUS_CALIBRATE is ignored, since StarPU would reset the GPUs");
  prepare_calibration(machine_.topology, visible, wiring, gpus_.opencl_devices(), environment_);
  gpus_.offer_opencl_devices();
#ifndef STARLA_OWN_STARPU
  // Without a patch of ours, StarPU may let messages land on a GPU whatever its budget, and then hang.
  environment_.set_default("STARPU_MPI_GPUDIRECT", "0");
  if (ranks_.count() > 1) {
    machine_.warnings.emplace_back(
        "this StarPU lacks the patch of cmake/build_starpu.sh that lets its MPI thread give way, so ranks may be "
        "several times slower");
  }
#endif
  on_trace_failure_ = settings.on_trace_failure;
  if (!settings.trace.empty()) recording_.emplace(settings.trace, ranks_.rank(), environment_);

  if (capacity.cpus > 0) {
    choose_blas_kernel(environment_, machine_.warnings);
    cpu_rate_ = openblas::measure_rate();
  }
}

void Runtime::start(const Settings& settings) {
  // Starla chooses StarPU's workers, scheduler and limits, and cannot do so afterwards.
  if (starpu_is_initialized() != 0) {
    throw std::invalid_argument(
        "the program has started StarPU itself; make the Runtime before starpu_init, and both share its workers");
  }
  if (is_bundled(hwloc_topology_init)) environment_.set_default("HWLOC_PLUGINS_PATH", "");  // they are for the system's
  machine_.topology = read_topology();
  const CoreShare share(machine_.topology, ranks_);
  machine_.warnings = ranks_.warnings();
  FirstError error;
  std::vector<GpuProperties> visible;
  error.guard([&] {
    validate_settings(settings);
    validate_variables();
    visible = gpus_.find(settings);
  });
  const GpuShare among(visible, ranks_);
  GpuChoice choice;
  error.guard([&] {
    choice = choose_gpus(settings, visible, among, environment_, machine_);
    machine_.capacity.gpus = std::ssize(choice.places);
    is_default_device_taken_ = choice.refusals.contains(0);
    prepare(settings, share, choice, visible);
  });
  ranks_.meet(Stage::step, "prepare", error.take());
  const Index sharers = share_gpu_choice(choice, visible, ranks_, machine_.warnings);
  start_starpu(choice);
  error.guard([&] {
    gpus_.start(settings, choice, visible, ranks_, sharers);
    const GpuSet::Choice all = gpus_.choose_at_start();
    GpuSet::describe(all.devices, machine_.capacity);
    warnings_at_start_ = machine_.warnings;
    warnings_at_start_.insert(warnings_at_start_.end(), all.warnings.begin(), all.warnings.end());
  });
  ranks_.meet(Stage::step, "start", error.take());
#ifdef STARLA_OPENCL
  if (machine_.backend == Backend::opencl && !gpus_.empty())
    host_memory_->pin = std::bind_front(&Opencl::pin, &gpus_[0].opencl());
#endif
  if (ranks_.count() > 1 && gpus_.uses_cuda() && !gpus_.empty() && !host_memory_->has_scratch()) start_pinned_pool();
  agree_on_capacity();
  if (!recording_) environment_.restore();  // StarPU reads the trace's variables again when it stops
}

void Runtime::start_starpu(const GpuChoice& choice) {
  starpu_conf conf{};
  starpu_conf_init(&conf);
  conf.catch_signals = 0;
  std::vector<starpu_driver> later(choice.starts_on_demand ? choice.places.size() : 0);
  for (std::size_t k = 0; k < later.size(); ++k) {
    later[k].type = STARPU_CUDA_WORKER;
    later[k].id.cuda_id = choice.places[k];
  }
  conf.not_launched_drivers = later.empty() ? nullptr : later.data();
  conf.n_not_launched_drivers = later.size();
  set_polling_pause(pause_polling);
  set_landing_choice(landing_node);
  if (const int status = ranks_.start_starpu(conf); status != 0) {
    throw ResourceError(fmt::format("StarPU did not start: {}", std::strerror(-status)));
  }
  started_ = true;
  // StarPU would do this with the first tile, and is not safe if two threads bring one at once.
  starpu_data_register_ops(&tile_interface());
  if (recording_) mark_trace(trace_begins);
  for (int worker = 0; worker < static_cast<int>(starpu_worker_get_count()); ++worker) {
    if (starpu_worker_get_type(worker) == STARPU_CPU_WORKER) cpu_workers_.add(worker);
  }
  machine_.capacity.cpus = starpu_cpu_worker_get_count();
  machine_.scheduler = starpu_sched_ctx_get_sched_policy(0)->policy_name;
  machine_.starpu_version = fmt::format("{}.{}.{}", STARPU_MAJOR_VERSION, STARPU_MINOR_VERSION, STARPU_RELEASE_VERSION);
}

void Runtime::start_pinned_pool() {
  std::vector<int> devices;
  NumaNodes nodes = 0;
  for (Index k = 0; k < gpus_.size(); ++k) {
    devices.push_back(gpus_[k].properties().device);
    nodes |= gpus_[k].site().numa_nodes();
  }
  pinned_pool_.emplace(*host_memory_, std::move(devices), nodes);
}

void Runtime::agree_on_capacity() {
  Capacity& own = machine_.capacity;
  for (const Capacity& other : ranks_.gather(std::vector{own})) {
    own.cpus = std::min(own.cpus, other.cpus);
    own.host_memory = std::min(own.host_memory, other.host_memory);
    if (other.gpus == 0) continue;
    own.gpu_memory = own.gpus > 0 ? std::min(own.gpu_memory, other.gpu_memory) : other.gpu_memory;
    own.gpus = own.gpus > 0 ? std::min(own.gpus, other.gpus) : other.gpus;
    own.has_fast_fp64_mma &= other.has_fast_fp64_mma;
    own.gpu_rates.include(other.gpu_rates);
    own.has_all_bodies &= other.has_all_bodies;
    own.streams = std::max(own.streams, other.streams);
    own.gpu_workspace = std::max(own.gpu_workspace, other.gpu_workspace);
  }
}

void Runtime::stop() noexcept {
  if (started_) {
    ranks_.wait_for_tasks();
    gpus_.stop_workers();
    if (recording_) mark_trace(trace_ends);
    ranks_.stop_starpu();
    gpus_.close();
    if (recording_) {
      ranks_.gather(std::vector{0});  // every rank has written its records
      if (const auto failure =
              ranks_.rank() == 0
                  ? recording_->convert(ranks_.count(), describe_run(machine_, ranks_.count(), tile_size_))
                  : std::nullopt)
        on_trace_failure_(*failure);
      ranks_.gather(std::vector{0});  // the other ranks keep their records until then
    }
  }
  running = nullptr;
}

}  // namespace starla::core
