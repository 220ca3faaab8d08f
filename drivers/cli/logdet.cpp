#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {
namespace {

struct LogdetCommand final : Command {
  explicit LogdetCommand(Flags& flags) {
    flags.method(how.method)
        .tolerance("Of two standard errors over an estimate (default: 1e-2)", how.tolerance)
        .iterations(how.max_iterations)
        .jitter(how.jitter)
        .triangle()
        .computes(1, 1);
  }

  void run(const Arguments& arguments) const override {
    Run run(arguments);
    const LogDeterminant result = run.compute_with_first(
        [&]<class A>(A&& a, const Options& options) { return logdet(std::forward<A>(a), how, options); });
    if (!result.converged) run.fail_at_the_end(result.report.warnings.back());
    run.finish({{"logdet", result.value},
                {"sign", result.sign ? as_sign(*result.sign, result.is_real) : Json()},
                {"standard_error", result.standard_error},
                {"converged", result.converged}},
               how.jitter);
  }

  LogdetOptions how;
};

const Listed<LogdetCommand> logdet_command("logdet", "The logarithm of |det A|, and its sign");

}  // namespace
}  // namespace starla::cli
