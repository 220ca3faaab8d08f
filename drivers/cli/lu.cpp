#include "drivers/cli/batch_run.hpp"
#include "drivers/cli/commands.hpp"

namespace starla::cli {
namespace {

struct LuCommand final : Command {
  explicit LuCommand(Flags& flags) {
    flags.output("--out-pivots", "the pivots, counted from 0,", out_pivots)
        .output("--out", "L and U, packed,", out)
        .computes(1, 1);
  }

  void run(const Arguments& arguments) const override {
    Run run(arguments);
    const Lu lu = run.compute([&](const Options& options) { return Lu(run.inputs().matrix(0), options); });
    run.save(lu.factors(), out);
    run.save_indices(lu.pivots(), out_pivots);
    run.finish({{"logdet", lu.logdet()},
                {"sign", as_sign(lu.sign(), !has_imaginary_parts(lu.factors().precision()))},
                {"rcond", lu.rcond()}});
  }

  void run_batch(const Arguments& arguments) const override {
    BatchRun run(arguments);
    std::vector<std::int32_t> pivots(run.count() * run.rows());
    const BatchLu lu{run.matrices(run.rows(), run.cols(), out), pivots.data()};
    run.compute([&](const Options& options) { return lu_batch(run.runtime(), run.input(0), lu, options); });
    run.save_indices(pivots, run.rows(), out_pivots);
    run.finish();
  }

  std::string out, out_pivots;
};

const Listed<LuCommand> lu_command("lu", "Factor a square A as P A = L U, with partial pivoting");

}  // namespace
}  // namespace starla::cli
