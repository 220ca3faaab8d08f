#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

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

  double jitter = 0;
  std::string out;
};

const Listed<CholeskyCommand> cholesky_command("cholesky", "Factor a positive definite A as L L^H");

}  // namespace
}  // namespace starla::cli
