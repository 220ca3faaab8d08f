#include "drivers/cli/batch_run.hpp"
#include "drivers/cli/commands.hpp"

namespace starla::cli {
namespace {

struct PolarCommand final : Command {
  explicit PolarCommand(Flags& flags) { flags.output("--out-p", "P", out_p).output("--out", "U", out).computes(1, 1); }

  void run(const Arguments& arguments) const override {
    Run run(arguments);
    const PolarDecomposition result =
        run.compute([&](const Options& options) { return polar(run.inputs().matrix(0), options); });
    run.save(result.p, out_p);
    run.save(result.u, out);
    run.finish();
  }

  void run_batch(const Arguments& arguments) const override {
    BatchRun run(arguments);
    const Batch u = run.matrices(run.rows(), run.cols(), out);
    const Batch p = out_p.empty() ? Batch{} : run.matrices(run.cols(), run.cols(), out_p);
    run.compute([&](const Options& options) { return polar_batch(run.runtime(), run.input(0), u, p, options); });
    run.finish();
  }

  std::string out, out_p;
};

const Listed<PolarCommand> polar_command("polar", "Factor A as U P, with an orthonormal U and a semidefinite P");

}  // namespace
}  // namespace starla::cli
