#include "drivers/cli/batch_run.hpp"
#include "drivers/cli/commands.hpp"

namespace starla::cli {
namespace {

struct InverseCommand final : Command {
  explicit InverseCommand(Flags& flags) {
    flags.jitter(jitter).triangle().output("--out", "the inverse", out).computes(1, 1);
  }

  void run(const Arguments& arguments) const override {
    Run run(arguments);
    const MatrixResult result =
        run.compute([&](const Options& options) { return inverse(run.inputs().matrix(0), options, jitter); });
    run.save(result.matrix, out);
    run.finish(Json::object(), jitter);
  }

  void run_batch(const Arguments& arguments) const override {
    refuse_for_batch(jitter != 0 || arguments.triangle, "each of --jitter and --triangle");
    BatchRun run(arguments);
    const Batch x = run.matrices(run.rows(), run.cols(), out);
    run.compute([&](const Options& options) { return inverse_batch(run.runtime(), run.input(0), x, options); });
    run.finish();
  }

  double jitter = 0;
  std::string out;
};

const Listed<InverseCommand> inverse_command("inverse", "Invert a nonsingular A");

}  // namespace
}  // namespace starla::cli
