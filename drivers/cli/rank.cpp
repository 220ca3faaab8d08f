#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {
namespace {

struct RankCommand final : Command {
  explicit RankCommand(Flags& flags) { flags.nonnegative("--rcond", rcond_help, rcond).computes(1, 1); }

  void run(const Arguments& arguments) const override {
    Run run(arguments);
    const Rank rank =
        run.compute([&](const Options& options) { return matrix_rank(run.inputs().matrix(0), rcond, options); });
    run.finish({{"rank", rank.value}});
  }

  std::optional<double> rcond;
};

const Listed<RankCommand> rank_command("rank", "The numerical rank, whatever the units of the rows and columns");

}  // namespace
}  // namespace starla::cli
