#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {
namespace {

struct LstsqCommand final : Command {
  explicit LstsqCommand(Flags& flags) {
    flags.nonnegative("--rcond", rcond_help, how.rcond).output("--out", "X", out).computes(2, 2);
  }

  void run(const Arguments& arguments) const override {
    Run run(arguments);
    const LstsqSolution result = run.compute(
        [&](const Options& options) { return lstsq(run.inputs().matrix(0), run.inputs().matrix(1), how, options); });
    run.save(result.x, out);
    run.finish({{"rank", result.rank}, {"residual", result.residual}});
  }

  LstsqOptions how;
  std::string out;
};

const Listed<LstsqCommand> lstsq_command("lstsq",
                                         "The X of least norm that minimises |B - A X|, for any shape and rank");

}  // namespace
}  // namespace starla::cli
