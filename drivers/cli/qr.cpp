#include "drivers/cli/batch_run.hpp"
#include "drivers/cli/commands.hpp"

namespace starla::cli {
namespace {

struct QrCommand final : Command {
  explicit QrCommand(Flags& flags) {
    flags.output("--out-q", "the thin Q", out_q).output("--out", "R", out).computes(1, 1);
  }

  void run(const Arguments& arguments) const override {
    Run run(arguments);
    const QrDecomposition result =
        run.compute([&](const Options& options) { return qr(run.inputs().matrix(0), !out_q.empty(), options); });
    if (result.q) run.save(*result.q, out_q);
    run.save(result.r, out);
    run.finish();
  }

  void run_batch(const Arguments& arguments) const override {
    BatchRun run(arguments);
    const std::int64_t order = std::min(run.rows(), run.cols());
    const Batch q = out_q.empty() ? Batch{} : run.matrices(run.rows(), order, out_q);
    const Batch r = run.matrices(order, run.cols(), out);
    run.compute([&](const Options& options) { return qr_batch(run.runtime(), run.input(0), q, r, options); });
    run.finish();
  }

  std::string out, out_q;
};

const Listed<QrCommand> qr_command("qr", "Factor A as Q R");

}  // namespace
}  // namespace starla::cli
