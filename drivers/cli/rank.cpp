#include "drivers/cli/batch_run.hpp"
#include "drivers/cli/commands.hpp"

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

  void run_batch(const Arguments& arguments) const override {
    BatchRun run(arguments);
    std::vector<std::int32_t> ranks(run.count());
    run.compute([&](const Options& options) {
      return lstsq_batch(run.runtime(), run.input(0), {}, {.ranks = ranks.data()}, rcond, options);
    });
    run.finish({{"ranks_of_members", ranks}});
  }

  std::optional<double> rcond;
};

const Listed<RankCommand> rank_command("rank", "The numerical rank, whatever the units of the rows and columns");

}  // namespace
}  // namespace starla::cli
