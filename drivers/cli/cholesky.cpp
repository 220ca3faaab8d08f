#include "drivers/cli/batch_run.hpp"
#include "drivers/cli/commands.hpp"

namespace starla::cli {
namespace {

struct CholeskyCommand final : Command {
  explicit CholeskyCommand(Flags& flags) { flags.jitter(jitter).triangle().output("--out", "L", out).computes(1, 1); }

  void run(const Arguments& arguments) const override {
    Run run(arguments);
    const Cholesky factor =
        run.compute([&](const Options& options) { return Cholesky(run.inputs().matrix(0), options, jitter); });
    if (run.should_write(out)) run.save(factor.lower(), out);
    run.finish({{"logdet", factor.logdet()}}, jitter);
  }

  void run_batch(const Arguments& arguments) const override {
    refuse_for_batch(jitter != 0, "--jitter");
    BatchRun run(arguments);
    const Batch l = run.matrices(run.rows(), run.cols(), out);
    const BatchOptions batch = run.hermitian();
    run.compute([&](const Options& options) { return cholesky_batch(run.runtime(), run.input(0), l, options, batch); });
    run.finish();
  }

  double jitter = 0;
  std::string out;
};

const Listed<CholeskyCommand> cholesky_command("cholesky", "Factor a positive definite A as L L^H");

}  // namespace
}  // namespace starla::cli
