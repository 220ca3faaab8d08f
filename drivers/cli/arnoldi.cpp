#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {
namespace {

struct ArnoldiCommand final : Command {
  explicit ArnoldiCommand(Flags& flags) {
    flags.integer("--steps", "Default: 30", 1, given_steps)
        .output("--out-q", "Q", out_q)
        .output("--out", "H", out)
        .computes(1, 1);
  }

  void run(const Arguments& arguments) const override {
    Run run(arguments);
    const Operator a = run.inputs().op(0);
    const std::int64_t steps = given_steps.value_or(std::min<std::int64_t>(a.rows(), 30));
    const ArnoldiDecomposition result = run.compute([&](const Options& options) { return arnoldi(a, steps, options); });
    run.save(result.q, out_q);
    run.save(result.h, out);
    Json keys = {{"steps", steps}, {"ritz_values", as_pairs(result.ritz_values)}, {"breakdowns", result.breakdowns}};
    if (result.orthogonality) keys["orthogonality"] = *result.orthogonality;
    run.finish(keys);
  }

  std::optional<std::int64_t> given_steps;
  std::string out, out_q;
};

const Listed<ArnoldiCommand> arnoldi_command("arnoldi",
                                             "An orthonormal Krylov basis Q of A, and the Hessenberg matrix H");

}  // namespace
}  // namespace starla::cli
