#include "starla/runtime.hpp"

#include "codelets/backend/openblas.hpp"
#include "drivers/api/enums.hpp"
#include "drivers/api/internals.hpp"
#include "drivers/io/lines.hpp"
#include "tasks/submit.hpp"

namespace starla {
namespace {

void meet(core::Runtime& runtime, core::Stage stage, std::string_view name, const std::exception_ptr& failure) try {
  if (!runtime.ranks().has_ended()) runtime.ranks().meet(stage, name, failure);
} catch (...) {
  detail::rethrow_as_error();
}

/// So that the other ranks throw an Error of the same kind.
std::exception_ptr in_core_terms(const std::exception_ptr& failure) try {
  std::rethrow_exception(failure);
} catch (const Error& error) {
  if (error.kind() == Error::Kind::input) return std::make_exception_ptr(std::invalid_argument(error.what()));
  return error.kind() == Error::Kind::numerical ? std::make_exception_ptr(core::NumericalError(error.what())) : failure;
} catch (const std::exception&) {
  return failure;
} catch (...) {
  return std::make_exception_ptr(std::runtime_error("an unknown exception was thrown"));
}

}  // namespace

std::string printable(std::string_view text) { return io::printable(text); }

void detail::rethrow_as_error() {
  try {
    throw;
  } catch (const Error&) {
    throw;
  } catch (const std::invalid_argument& error) {
    throw Error(Error::Kind::input, error.what());
  } catch (const core::NumericalError& error) {
    throw Error(Error::Kind::numerical, error.what());
  } catch (const std::bad_alloc&) {
    throw Error(Error::Kind::resources, "out of host memory");
  } catch (const std::exception& error) {
    throw Error(Error::Kind::resources, error.what());
  }
}

const std::shared_ptr<core::Runtime>& detail::Internals::of(const Runtime& runtime) {
  if (!runtime.core_) throw Error(Error::Kind::input, "this runtime has been moved from");
  return runtime.core_;
}

Runtime::Runtime(const RuntimeOptions& options) {
  const auto complain = [](const std::string& cause) {
    std::fprintf(stderr, "starla: %s\n", printable(cause).c_str());
  };
  try {
    core_ = std::make_shared<core::Runtime>(core::Settings{
        options.cpus, options.gpus, options.gpu_memory, options.host_memory, options.scratch, options.trace,
        options.on_trace_failure ? options.on_trace_failure : complain, options.communicator, options.alone,
        options.grid ? std::optional(core::Shape{(*options.grid)[0], (*options.grid)[1]}) : std::nullopt,
        detail::in_core(options.backend), options.home_gpu});
  } catch (...) {
    detail::rethrow_as_error();
  }
}

MachineInfo Runtime::machine() const {
  core::Runtime& runtime = *detail::Internals::of(*this);
  const core::Machine& found = runtime.machine();
  const core::Capacity& capacity = found.capacity;
  const bool is_opencl = found.backend == core::Backend::opencl;
  MachineInfo info{.starpu_version = found.starpu_version,
                   .scheduler = found.scheduler,
                   .processor = found.topology.processor,
                   .blas_kernel = core::openblas::kernel(),
                   .packages = found.topology.packages,
                   .numa_nodes = found.topology.numa_nodes,
                   .cores = std::ssize(found.topology.cores),
                   .cpu_workers = capacity.cpus,
                   .gpu_workers = capacity.gpus * (is_opencl ? 1 : capacity.streams),
                   .streams = is_opencl ? 0 : capacity.streams,
                   .host_budget = capacity.host_memory,
                   .gpu_budget = capacity.gpu_memory,
                   .warnings = runtime.warnings_at_start()};
  for (const core::GpuProperties& gpu : found.gpus) {
    const core::Device& device = runtime.gpus()[std::ssize(info.gpus)];
    info.gpus.push_back({gpu.name, gpu.device, gpu.memory, device.budget(), device.site().numa_node});
    if (found.gpus.size() > 1 && !is_opencl) info.gpus.back().peer_bandwidth = device.site().peer_bandwidth;
  }
  if (!info.gpus.empty()) info.backend = is_opencl ? Backend::opencl : Backend::cuda;
  return info;
}

void Runtime::begin_together(const std::string& name) const {
  meet(*detail::Internals::of(*this), core::Stage::step, name, nullptr);
}

void Runtime::end_together(const std::exception_ptr& failure) const {
  try {
    meet(*detail::Internals::of(*this), core::Stage::function, {}, failure ? in_core_terms(failure) : nullptr);
  } catch (const Error&) {
    if (!failure) throw;
  }
}

BuildInfo Runtime::build() {
  return {STARLA_VERSION, core::built_with_cuda, core::built_with_mpi, core::can_trace(), core::built_with_opencl};
}
int Runtime::launcher_rank() { return core::launcher_rank(); }
int Runtime::current_gpu() { return core::gpu_driver::current_device(); }
std::thread::id Runtime::calling_thread() { return core::submitting_thread(); }

std::optional<double> Runtime::progress() const {
  std::optional<double> share;
  detail::Internals::of(*this)->jobs().for_each_job([&](const core::Job& job) {
    if (!share) share = job.progress();
  });
  return share;
}

void Runtime::set_interrupted(bool interrupted, std::optional<std::thread::id> thread) const {
  detail::Internals::of(*this)->jobs().set_interrupted(interrupted, thread);
}

bool Runtime::has_yet_to_start(int gpu) const { return detail::Internals::of(*this)->gpus().is_unopened(gpu); }

int Runtime::rank() const { return detail::Internals::of(*this)->ranks().rank(); }
int Runtime::ranks() const { return detail::Internals::of(*this)->ranks().count(); }

}  // namespace starla
