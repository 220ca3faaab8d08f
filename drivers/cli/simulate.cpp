#include "drivers/cli/commands.hpp"

namespace starla::cli {
namespace {

struct SimulateCommand final : Command {
  explicit SimulateCommand(Flags& flags) {
    flags.flag("--vectors", "With the vectors of svd or eigh", vectors)
        .integer("--ranks", "MPI ranks, which share out the GPUs (default: 1)", 1, ranks)
        .simulates(job, machine);
  }

  void run(const Arguments& arguments) const override {
    if (Runtime::launcher_rank() != 0) return;
    const RuntimeOptions& given = arguments.runtime;
    const Prediction result = simulate(job, arguments.inputs[0],
                                       {machine, given.gpus, given.gpu_memory, arguments.matrix.tile, given.trace,
                                        vectors, arguments.matrix.precision, ranks});
    print_result({{"command", "simulate"},
                  {"method", enum_name(job)},
                  {"shape", {result.rows, result.cols}},
                  {"precision", enum_name(result.precision)},
                  {"predicted_method", result.method},
                  {"tile", result.tile},
                  {"seconds", result.seconds},
                  {"predicted", true},
                  {"machine", result.machine},
                  {"gpus", result.gpus},
                  {"ranks", ranks},
                  {"scheduler", result.scheduler},
                  {"tasks", {{"cpu", 0}, {"cuda", result.tasks}}},
                  {"warnings", result.warnings}},
                 arguments.json);
  }

  SimulatedJob job = SimulatedJob::cholesky;
  std::string machine;
  bool vectors = false;
  int ranks = 1;
};

const Listed<SimulateCommand> simulate_command("simulate", "Predict a job's time on a node of GPUs, without them");

}  // namespace
}  // namespace starla::cli
