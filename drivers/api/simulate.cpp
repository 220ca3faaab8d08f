#include "starla/simulate.hpp"

#include <fstream>

#include "drivers/api/validation.hpp"
#include "drivers/io/temporary_folder.hpp"
#include "graphs/base/diagonal.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/cholesky/cholesky.hpp"
#include "graphs/eigh/eigh.hpp"
#include "graphs/lu/lu.hpp"
#include "graphs/svd/singular_values.hpp"
#include "tasks/simulator.hpp"

namespace starla {
namespace {

using namespace detail;

core::Tiling tiling_of(SimulatedJob job) {
  switch (job) {
    case SimulatedJob::lu: return core::lu_tiling;
    case SimulatedJob::svd: return core::svd_tiling;
    case SimulatedJob::eigh: return core::eigh_tiling;
    default: return core::product_tiling;
  }
}

/// Submits the graph that the routine's driver would time. The graph reads zeros from its tiles, and no task depends on
/// those values.
void submit_job(SimulatedJob job, const core::Matrix<double>& a) {
  if (job == SimulatedJob::cholesky || job == SimulatedJob::inverse) core::potrf(a);
  if (job == SimulatedJob::inverse) {
    const core::PendingDiagonal<double> diagonal(a);
    core::potri(a);
    core::fill_triangle(a, core::Part::hermitian);
  }
  if (job == SimulatedJob::lu) core::LuFactor<double>(a, {a.shape(), a.tile_size()}, 0).unscaled();
  if (job == SimulatedJob::svd) {
    const core::SvdPlan plan(a.shape(), a.tile_size(), sizeof(double));
    plan.require_room();
    core::singular_values(a, 1, plan);
  }
  if (job == SimulatedJob::eigh) {
    const core::EighPlan plan(a.rows(), a.tile_size(), sizeof(double), core::VectorKind::none);
    plan.require_room();
    const core::HermitianEigensystem<double> values(a, 1, plan);
  }
}

Prediction write_graph(SimulatedJob job, const std::string& input, const SimulateOptions& options,
                       const core::SimulatedMachine& machine, const std::string& path) {
  std::ofstream file(path);
  core::GraphLog log(file, [&](std::string_view kernel, const core::Load& load) { return machine.time(kernel, load); });
  const Runtime runtime({.cpus = 1, .gpus = 0, .alone = true});
  const std::unique_ptr<io::Source> source = open(runtime, input, {});
  const core::Shape shape = source->shape;
  require(source->precision == Precision::f64, "{} is not in f64, for which alone the kernels have times", input);
  require(job == SimulatedJob::svd || shape.rows == shape.cols, "{} is {}x{}, not square", input, shape.rows,
          shape.cols);

  const core::Runtime::Awake awake(*Internals::of(runtime));
  core::Job own(*Internals::of(runtime), {});
  constexpr core::Index streams = 4;
  own.log_graphs(log, {.cpus = 1,
                       .gpus = machine.gpus,
                       .streams = streams,
                       .gpu_memory = machine.gpu_memory,
                       .gpu_workspace = streams * core::stream_workspace(machine.gpu_memory),
                       .host_memory = core::Index{1} << 50,
                       .gpu_rates = machine.gpu_rates()});
  const core::GpuOnlyScope scope(true);
  core::require_possible(shape, sizeof(double));
  const core::Matrix<double> a(shape, tiling_of(job)(shape, sizeof(double), options.tile));
  core::generate({.kind = core::Formula::Kind::normal, .shape = shape}, a);
  own.wait();
  const core::Index before = log.tasks();
  log.note(core::graph_begins);
  submit_job(job, a);
  own.wait();
  log.note(core::graph_ends);
  if (!file.flush()) throw core::ResourceError(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
  std::vector<std::string> warnings;
  if (log.has_evictions() || a.bytes() > core::room_on_gpus()) {
    warnings.emplace_back(
        "the job does not stay on the GPUs, and only the transfers that its graph plans are simulated, so the time is "
        "too short");
  }
  return {0,
          machine.name,
          core::simulated_scheduler(),
          shape.rows,
          shape.cols,
          machine.gpus,
          a.tile_size(),
          log.tasks() - before,
          warnings};
}

}  // namespace

Prediction simulate(SimulatedJob job, const std::string& input, const SimulateOptions& options) try {
  core::SimulatedMachine machine = core::SimulatedMachine::read(options.machine);
  const auto gpus = options.gpus.value_or(machine.gpus);
  require(gpus >= 1 && gpus <= machine.gpus, "{} GPUs were asked for, and the machine has 1 to {}", gpus, machine.gpus);
  require(options.gpu_memory.value_or(1) >= 1, "a memory budget must be positive");
  machine.gpus = gpus;
  machine.gpu_memory = options.gpu_memory.value_or(machine.gpu_memory);
  core::require_simulator();
  const io::TemporaryFolder folder;
  Prediction result = write_graph(job, input, options, machine, folder.path + "/graph.txt");
  result.seconds = core::replay(machine, folder.path, options.trace, result.tile);
  return result;
} catch (...) {
  rethrow_as_error();
}

}  // namespace starla
