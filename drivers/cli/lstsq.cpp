#include "drivers/cli/batch_run.hpp"
#include "drivers/cli/commands.hpp"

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

  void run_batch(const Arguments& arguments) const override {
    BatchRun run(arguments);
    std::vector<std::int32_t> ranks(run.count());
    const BatchLstsq results{.x = run.solutions(out), .ranks = ranks.data()};
    run.compute([&](const Options& options) {
      return lstsq_batch(run.runtime(), run.input(0), run.input(1), results, how.rcond, options);
    });
    run.finish({{"ranks_of_members", ranks}});
  }

  LstsqOptions how;
  std::string out;
};

const Listed<LstsqCommand> lstsq_command("lstsq",
                                         "The X of least norm that minimises |B - A X|, for any shape and rank");

}  // namespace
}  // namespace starla::cli
