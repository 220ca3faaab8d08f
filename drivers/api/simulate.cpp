#include "starla/simulate.hpp"

#include <fstream>

#include "drivers/api/validation.hpp"
#include "drivers/io/temporary_folder.hpp"
#include "starla/cholesky.hpp"
#include "starla/eigh.hpp"
#include "starla/inverse.hpp"
#include "starla/lu.hpp"
#include "starla/svd.hpp"
#include "tasks/simulator.hpp"

namespace starla {
namespace {

using namespace detail;

Report call_routine(SimulatedJob job, Matrix a, bool vectors, const Options& options) {
  switch (job) {
    case SimulatedJob::cholesky: return Cholesky(std::move(a), options).report();
    case SimulatedJob::inverse: return inverse(std::move(a), options).report;
    case SimulatedJob::lu: return Lu(std::move(a), options).report();
    case SimulatedJob::svd: return svd(std::move(a), {.vectors = vectors}, options).report;
    default: return eigh(std::move(a), {.vectors = vectors}, options).report;
  }
}

Prediction write_graph(SimulatedJob job, const std::string& input, const SimulateOptions& options,
                       const core::SimulatedMachine& machine, const std::string& path) {
  std::ofstream file(path);
  Precision precision = Precision::f64;
  const auto timing = [&](std::string_view kernel, const core::Load& load, bool has_16_bits) {
    return machine.time(kernel, load, has_64_bits(precision) ? 64 : (has_16_bits ? 16 : 32));
  };
  core::GraphLog log(file, timing, machine.capacity_of_a_rank(), options.gpus || options.ranks > 1);
  const Runtime runtime({.cpus = 1, .gpus = 0, .alone = true});
  const std::unique_ptr<io::Source> source = open(runtime, input, {});
  const auto [rows, cols] = source->shape;
  require(job == SimulatedJob::svd || rows == cols, "{} is {}x{}, not square", input, rows, cols);
  precision = precision_for(*source, {options.precision});

  Internals::of(runtime)->log_graphs(log, options.ranks);
  Matrix a = Matrix::load(runtime, fmt::format("gen:normal:{}x{}", rows, cols), {precision, options.tile});
  const bool is_resident = call(Operands(runtime), [&] {
    return core::volume(rows, cols, io::bytes_of(working_precision(precision))) <= core::room_on_gpus();
  });
  const Report report = call_routine(job, std::move(a), options.vectors, {.resident = is_resident});
  if (!file.flush()) throw core::ResourceError(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
  std::vector<std::string> warnings;
  if (log.has_evictions() || !is_resident) {
    warnings.emplace_back(
        "the job does not stay on the GPUs, and only the transfers that its graph plans are simulated, so the time is "
        "too short");
  }
  return {0,
          machine.name,
          core::simulated_scheduler(),
          rows,
          cols,
          report.gpus,
          report.tile.value_or(0),
          log.timed_tasks(),
          warnings,
          report.method,
          precision};
}

}  // namespace

Prediction simulate(SimulatedJob job, const std::string& input, const SimulateOptions& options) try {
  core::SimulatedMachine machine = core::SimulatedMachine::read(options.machine);
  const auto gpus = options.gpus.value_or(machine.gpus);
  require(gpus >= 1 && gpus <= machine.gpus, "{} GPUs were asked for, and the machine has 1 to {}", gpus, machine.gpus);
  require(options.gpu_memory.value_or(1) >= 1, "a memory budget must be positive");
  require(options.ranks >= 1 && gpus % options.ranks == 0, "{} ranks cannot share out {} GPUs evenly", options.ranks,
          gpus);
  require(!options.vectors || job == SimulatedJob::svd || job == SimulatedJob::eigh, "only svd and eigh have vectors");
  machine.gpus = gpus;
  machine.ranks = options.ranks;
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
