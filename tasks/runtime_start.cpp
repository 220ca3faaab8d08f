// Starts and stops the runtime.
#include <fmt/format.h>
#include <sched.h>
#include <starpu.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "codelets/support/errors.hpp"
#include "codelets/support/gpu_driver.hpp"
#include "codelets/support/openblas.hpp"
#include "tasks/calibration.hpp"
#include "tasks/core_share.hpp"
#include "tasks/room.hpp"
#include "tasks/runtime.hpp"
#include "tasks/variables.hpp"

namespace starla::core {
namespace {

std::atomic<Runtime*> current = nullptr;
[[maybe_unused]] constexpr Index lean_workspace = Index{8} << 20;

std::optional<Index> chosen(std::optional<Index> setting, const char* variable, Index unit = 1) {
  if (setting) return setting;
  const auto value = Environment::number(variable);
  return value ? std::optional(*value * unit) : std::nullopt;
}

/// How many GPUs the user's own list names, if there is one.
std::optional<Index> count_listed_gpus(Index present) {
  auto list = Environment::text("STARPU_WORKERS_CUDAID");
  if (!list || present == 0) return std::nullopt;
  std::ranges::replace(*list, ',', ' ');
  std::istringstream words(*list);
  std::set<double> devices;
  for (double device = 0; words >> device;) {
    if (device >= static_cast<double>(present) || !devices.insert(device).second) {
      throw std::invalid_argument(
          fmt::format("STARPU_WORKERS_CUDAID={} must name different GPUs from 0 to {}", *list, present - 1));
    }
  }
  return std::ssize(devices);
}

/// Ranks on one node take their own GPUs where there are enough, and share them otherwise.
Index choose_gpus(const Settings& settings, const Ranks& ranks, Environment& environment) {
  const Index present = settings.gpus == 0 ? 0 : std::min<Index>(std::ssize(gpu_driver::devices()), STARPU_MAXCUDADEVS);
  const std::optional<Index> listed = count_listed_gpus(present);
  const Index usable = listed.value_or(present);
  if (settings.gpus && *settings.gpus > usable) {
    throw ResourceError(fmt::format("{} GPUs were asked for, and {} can be used", *settings.gpus, usable));
  }
  const Index share = listed.value_or(std::max<Index>(present / ranks.count_on_node(), 1));
  const Index gpus = std::min(chosen(settings.gpus, "STARPU_NCUDA").value_or(share), usable);
  environment.set("STARPU_NCUDA", std::to_string(gpus));
  if (gpus > 0 && ranks.count_on_node() > 1) {
    std::vector<Index> devices(gpus);
    for (Index k = 0; k < gpus; ++k) devices[k] = (ranks.rank_on_node() * gpus + k) % present;
    environment.set_default("STARPU_WORKERS_CUDAID", fmt::format("{}", fmt::join(devices, " ")));
  }
  return gpus;
}

/// Beside GPUs, each of them and the submitting thread keep a core.
Index choose_cpus(const Settings& settings, const CoreShare& share, Index gpus, Environment& environment) {
  const Index cores = share.cores();
  const Index spare = gpus > 0 ? std::max<Index>(cores - gpus - 1, 0) : std::max<Index>(cores, 1);
  const Index cpus =
      chosen(chosen(settings.cpus, "STARPU_NCPU"), "STARPU_NCPUS").value_or(std::min<Index>(spare, STARPU_MAXCPUS));
  if (cpus > STARPU_MAXCPUS) {
    throw ResourceError(fmt::format("{} CPU workers were asked for, and this StarPU allows {}", cpus, STARPU_MAXCPUS));
  }
  environment.set("STARPU_NCPU", std::to_string(cpus));
  // Bound workers of different processes would land on the same cores.
  if (!share.allows_binding() || cpus < spare || cpus + gpus > cores)
    environment.set_default("STARPU_WORKERS_NOBIND", "1");
  return cpus;
}

void set_starpu_defaults(Environment& environment, bool with_gpus) {
  environment.set_default("STARPU_SCHED", with_gpus ? "dmdas" : "lws");
  environment.set_default("STARPU_NWORKER_PER_CUDA", "4");
  environment.set_default("STARPU_SILENT", "1");
  environment.set_default("STARPU_MPI_NOBIND", "1");  // its thread has no core of its own, so it takes any idle one
  environment.set_default("STARPU_MPI_NDETACHED_SEND", "0");  // and starts every ready send when it gets one
  // Graphs say when a tile should go home; StarPU's guesses would only load the bus.
  environment.set_default("STARPU_MINIMUM_CLEAN_BUFFERS", "0");
  environment.set_default("STARPU_TARGET_CLEAN_BUFFERS", "0");
  prepare_calibration(environment);
  const Index streams = *Environment::number("STARPU_NWORKER_PER_CUDA");
  if (with_gpus && (streams < 1 || streams > 16))
    throw std::invalid_argument(fmt::format("STARPU_NWORKER_PER_CUDA={} is not a whole number from 1 to 16", streams));
}

[[maybe_unused]] std::vector<std::uint32_t> workers_of_host_and(unsigned node) {
  std::vector<std::uint32_t> mask(starpu_worker_get_count() / 32 + 1);
  for (int worker = 0; worker < static_cast<int>(starpu_worker_get_count()); ++worker) {
    if (starpu_worker_get_type(worker) == STARPU_CPU_WORKER || starpu_worker_get_memory_node(worker) == node)
      mask[worker / 32] |= 1U << worker % 32;
  }
  return mask;
}

/// Idle CPU workers spin. They must give way where the threads that submit tasks or pass messages have no core.
void let_idle_workers_yield(bool wanted) {
  static std::atomic<bool> yields;
  yields = wanted;
  [[maybe_unused]] static const int hook =
      starpu_idle_hook_register([](void*) { return !yields || sched_yield() == 0 ? 1U : 0U; }, nullptr);
}

template <class F> void on_each_gpu_worker(F work) {
  starpu_execute_on_each_worker_ex([](void* f) { (*static_cast<F*>(f))(starpu_worker_get_id()); }, &work, STARPU_CUDA,
                                   "set-up");
}

}  // namespace

Runtime& runtime() { return *current; }

Runtime::Runtime(const Settings& settings) {
  if (Runtime* none = nullptr; !current.compare_exchange_strong(none, this)) {
    throw std::invalid_argument("a runtime is running already; it lasts as long as any of its matrices");
  }
  try {
    start(settings);
  } catch (...) {
    stop();
    throw;
  }
  starpu_pause();
}

Runtime::~Runtime() {
  starpu_resume();
  stop();
}

void Runtime::prepare(const Settings& settings, const CoreShare& share) {
  validate_variables();
  Capacity& capacity = machine_.capacity;
  capacity.gpus = choose_gpus(settings, ranks_, environment_);
  capacity.cpus = choose_cpus(settings, share, capacity.gpus, environment_);
  if (capacity.cpus + capacity.gpus == 0) throw ResourceError("there is no worker: no CPU and no GPU is in use");
  const Index available = machine_.topology.memory / ranks_.count_on_node();
  capacity.host_memory =
      std::min(available, chosen(settings.host_memory, "STARPU_LIMIT_CPU_MEM", 1 << 20).value_or(available));
  host_memory_.emplace(capacity.host_memory, settings.scratch, ranks_.count() == 1);
  set_starpu_defaults(environment_, capacity.gpus > 0);
  if (!settings.trace.empty()) recording_.emplace(settings.trace, ranks_.rank(), environment_);

  if (capacity.cpus > 0) {
    cpu_rate_ = openblas::measure_rate();
    if (const auto warning = openblas::kernel_warning()) machine_.warnings.push_back(*warning);
  }
}

void Runtime::start(const Settings& settings) {
  machine_.topology = read_topology();
  const CoreShare share(machine_.topology, ranks_);
  guard([&] { prepare(settings, share); });
  throw_first_failure();
  starpu_conf conf{};
  starpu_conf_init(&conf);
  conf.catch_signals = 0;
  if (const int status = ranks_.start_starpu(conf); status != 0) {
    throw ResourceError(fmt::format("StarPU did not start: {}", std::strerror(-status)));
  }
  started_ = true;
  let_idle_workers_yield(capacity().gpus == 0 || ranks_.count() > 1);
  machine_.capacity.cpus = starpu_cpu_worker_get_count();
  machine_.scheduler = starpu_sched_ctx_get_sched_policy(0)->policy_name;
  machine_.starpu_version = fmt::format("{}.{}.{}", STARPU_MAJOR_VERSION, STARPU_MINOR_VERSION, STARPU_RELEASE_VERSION);
  guard([&] { start_gpus(settings); });
  wait();
  agree_on_capacity();
  if (!recording_) environment_.restore();  // StarPU reads the trace's variables again when it stops
}

void Runtime::start_gpus([[maybe_unused]] const Settings& settings) {
#ifdef STARLA_CUDA
  Capacity& capacity = machine_.capacity;
  if (capacity.gpus == 0) return;
  const std::vector<GpuProperties> present = gpu_driver::devices();
  const Index sharers = ceil_div(ranks_.count_on_node() * capacity.gpus, std::ssize(present));
  capacity.gpu_memory =
      chosen(settings.gpu_memory, "STARPU_LIMIT_CUDA_MEM", 1 << 20).value_or(std::numeric_limits<Index>::max());
  for (unsigned node = 0; node < starpu_memory_nodes_get_count(); ++node) {
    if (starpu_node_get_kind(node) != STARPU_CUDA_RAM) continue;
    const int device = starpu_memory_node_get_devid(node);
    const Index free = gpu_driver::free_memory(device) / sharers;
    const Index left_to_libraries = std::min(free / 4, free / 50 + (Index{512} << 20));
    capacity.gpu_memory = std::min(capacity.gpu_memory, free - left_to_libraries);
    gpu_nodes_.push_back(node);
    machine_.gpus.push_back(present[device]);
  }
  capacity.gpus = std::ssize(gpu_nodes_);
  capacity.streams = starpu_cuda_worker_get_count() / capacity.gpus;
  full_workspace_ = stream_workspace(capacity.gpu_memory);
  capacity.gpu_workspace = capacity.streams * full_workspace_;
  // A budget below the workspaces is refused later, by a job that knows the least it needs.
  const Index for_tiles = std::max<Index>(capacity.gpu_tile_memory(), 0);
  for (const unsigned node : gpu_nodes_) gpu_memory_.try_emplace(node, starpu_memory_node_get_devid(node), for_tiles);

  for (const unsigned node : gpu_nodes_) worker_masks_.push_back(workers_of_host_and(node));
  gpu_of_worker_.resize(starpu_worker_get_count());
  on_each_gpu_worker([&](int worker) {
    guard([&] {
      gpu_of_worker_[worker] =
          std::make_shared<Gpu>(starpu_cuda_get_local_stream(), present[starpu_worker_get_devid(worker)]);
    });
  });
  grow_workspaces(std::min(full_workspace_, lean_workspace));
#endif
}

void Runtime::grow_workspaces([[maybe_unused]] Index bytes) {
#ifdef STARLA_CUDA
  if (bytes <= workspace_) return;
  drain();
  on_each_gpu_worker([&](int worker) {
    guard([&] {
      gpu_of_worker_[worker]->set_workspace(
          gpu_memory(starpu_worker_get_memory_node(worker)).replace_workspace(worker, bytes), bytes);
    });
  });
  if (!failed_) workspace_ = bytes;
#endif
}

void Runtime::agree_on_capacity() {
  Capacity& own = machine_.capacity;
  for (const Capacity& other : ranks_.gather(std::vector{own})) {
    own.cpus = std::min(own.cpus, other.cpus);
    own.host_memory = std::min(own.host_memory, other.host_memory);
    if (other.gpus == 0) continue;
    own.gpu_memory = own.gpus > 0 ? std::min(own.gpu_memory, other.gpu_memory) : other.gpu_memory;
    own.gpus = own.gpus > 0 ? std::min(own.gpus, other.gpus) : other.gpus;
    own.streams = std::max(own.streams, other.streams);
    own.gpu_workspace = std::max(own.gpu_workspace, other.gpu_workspace);
  }
}

void Runtime::stop() noexcept {
  if (started_) {
    drain();
    if (!gpu_of_worker_.empty()) on_each_gpu_worker([&](int worker) { gpu_of_worker_[worker].reset(); });
    ranks_.stop_starpu();
    gpu_memory_.clear();
    if (recording_) {
      if (ranks_.rank() == 0) recording_->convert(ranks_.count());
      ranks_.gather(std::vector{0});  // the other ranks keep their records until then
    }
  }
  current = nullptr;
}

}  // namespace starla::core
