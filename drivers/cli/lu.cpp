#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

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

  std::string out, out_pivots;
};

const Listed<LuCommand> lu_command("lu", "Factor a square A as P A = L U, with partial pivoting");

}  // namespace
}  // namespace starla::cli
