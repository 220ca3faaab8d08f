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
#include "tasks/room.hpp"
#include "tasks/runtime.hpp"
#include "tasks/starpu/calibration.hpp"
#include "tasks/starpu/core_share.hpp"
#include "tasks/starpu/variables.hpp"
#include "tasks/starpu/workers.hpp"
#include "tasks/system/address_space.hpp"

namespace starla::core {
namespace {

std::atomic<Runtime*> current = nullptr;
constexpr std::chrono::milliseconds until_pause(10), until_spares_go(900);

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

/// Idle CPU workers spin. They sleep at the gate while it is closed, and must give way where the threads that submit
/// tasks or pass messages have no core.
void set_idle_hook(Gate& gate, bool should_yield) {
  static std::atomic<bool> yields;
  static std::atomic<Gate*> current_gate;
  yields = should_yield;
  current_gate = &gate;
  [[maybe_unused]] static const int hook = starpu_idle_hook_register(
      [](void*) {
        current_gate.load()->pass();
        return !yields || sched_yield() == 0 ? 1U : 0U;
      },
      nullptr);
}

/// The thread that polls MPI has no core of its own. If it yielded to a worker in a long task, it would wait out that
/// worker's time slice, but after a nap it runs at once. An idle worker yields back.
int pause_polling() {
  const Counters& counters = runtime().counters();
  const bool all_are_busy = runtime().capacity().gpus == 0 && counters.started_tasks - counters.ended_tasks >=
                                                                  std::max<Index>(runtime().capacity().cpus, 1);
  return all_are_busy ? usleep(50) : sched_yield();
}

}  // namespace

Runtime& runtime() { return *current; }

Runtime::Runtime(const Settings& settings) : ranks_(settings) {
  if (Runtime* none = nullptr; !current.compare_exchange_strong(none, this)) {
    throw std::invalid_argument("a runtime is running already; it lasts as long as any of its matrices");
  }
  is_interrupted = false;
  const gpu_driver::KeptDevice device(keeps_default_device());
  try {
    start(settings);
    // A call that is under way restarts the timer when it ends.
    const auto between_calls = [this](auto step) {
      return [this, step] {
        if (const std::unique_lock lock(caller_, std::try_to_lock); lock) (this->*step)();
      };
    };
    idle_timer_.emplace(std::vector<IdleTimer::Step>{{until_pause, between_calls(&Runtime::pause)},
                                                     {until_spares_go, between_calls(&Runtime::give_back_spares)}});
  } catch (...) {
    stop();
    throw;
  }
  pause();
}

Runtime::~Runtime() {
  const gpu_driver::KeptDevice device(keeps_default_device());
  idle_timer_.reset();
  cpu_gate_.open();
  // StarPU cannot stop without MPI, so its workers stay asleep until the program ends.
  if (ranks_.has_ended()) {
    if (recording_) on_trace_failure_("the trace is lost, since MPI was finalised before the runtime had ended");
    current = nullptr;
    return;
  }
  if (is_paused_) starpu_resume();
  stop();
}

void Runtime::prepare(const Settings& settings, const CoreShare& share, const std::vector<GpuProperties>& visible) {
  Capacity& capacity = machine_.capacity;
  if (const auto& grid = ranks_.grid(); grid && (grid->rows < 1 || grid->cols < 1 || grid->size() != ranks_.count())) {
    throw std::invalid_argument(
        fmt::format("a grid of {}x{} does not have the {} ranks of this run", grid->rows, grid->cols, ranks_.count()));
  }
  capacity.cpus = choose_cpus(settings, share, machine_, environment_);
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
  set_starpu_defaults(environment_, capacity.gpus > 0);
  if (Environment::number("STARPU_BUS_CALIBRATE") > 0)
    machine_.warnings.emplace_back("STARPU_BUS_CALIBRATE is ignored, since StarPU would reset the GPUs");
  prepare_calibration(machine_.topology, visible, std::ssize(opencl_devices_.ids), environment_);
  offer_opencl_devices();
#ifndef STARLA_OWN_STARPU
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
  if (is_bundled(hwloc_topology_init)) environment_.set_default("HWLOC_PLUGINS_PATH", "");  // they are for the system's
  machine_.topology = read_topology();
  const CoreShare share(machine_.topology, ranks_);
  machine_.warnings = ranks_.warnings();
  std::vector<GpuProperties> visible;
  guard([&] {
    validate_settings(settings);
    validate_variables();
    visible = find_gpus(settings);
  });
  const GpuShare among(visible, ranks_);
  GpuChoice choice;
  guard([&] {
    choice = choose_gpus(settings, visible, among, environment_, machine_);
    machine_.capacity.gpus = std::ssize(choice.places);
    is_default_device_taken_ = choice.refusals.contains(0);
    prepare(settings, share, visible);
  });
  throw_first_failure();
  gpu_sharers_ = share_gpu_choice(choice, visible, ranks_, machine_.warnings);
  starpu_conf conf{};
  starpu_conf_init(&conf);
  conf.catch_signals = 0;
  set_idle_hook(cpu_gate_, capacity().gpus == 0 || ranks_.count() > 1 || machine_.backend == Backend::opencl);
  set_polling_pause(pause_polling);
  if (const int status = ranks_.start_starpu(conf); status != 0) {
    throw ResourceError(fmt::format("StarPU did not start: {}", std::strerror(-status)));
  }
  started_ = true;
  if (recording_) mark_trace(trace_begins);
  machine_.capacity.cpus = starpu_cpu_worker_get_count();
  machine_.scheduler = starpu_sched_ctx_get_sched_policy(0)->policy_name;
  machine_.starpu_version = fmt::format("{}.{}.{}", STARPU_MAJOR_VERSION, STARPU_MINOR_VERSION, STARPU_RELEASE_VERSION);
  gpu_limit_ = chosen(settings.gpu_memory, variables_of(machine_.backend).memory, 1 << 20)
                   .value_or(std::numeric_limits<Index>::max());
  guard([&] { start_gpus(); });
  wait();
  agree_on_capacity();
  tuning_ = tuning_for(capacity());
  if (!recording_) environment_.restore();  // StarPU reads the trace's variables again when it stops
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
    drain();
    stop_gpus();
    if (recording_) mark_trace(trace_ends);
    ranks_.stop_starpu();
    gpu_memory_.clear();
    opencl_of_node_.clear();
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
  current = nullptr;
}

}  // namespace starla::core
