#include <fmt/format.h>

#include "drivers/cli/batch_run.hpp"
#include "drivers/cli/commands.hpp"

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

  void run_batch(const Arguments& arguments) const override {
    refuse_for_batch(how.method != LogdetMethod::automatic || how.tolerance || how.max_iterations || how.jitter != 0 ||
                         arguments.triangle,
                     "each of --method, --tol, --max-iterations, --jitter and --triangle");
    BatchRun run(arguments);
    BatchDeterminants all;
    run.compute(
        [&](const Options& options) { return (all = slogdet_batch(run.runtime(), run.input(0), options)).report; });
    if (const auto zero = std::ranges::find(all.signs, 0.0); zero != all.signs.end()) {
      throw Error(Error::Kind::numerical,
                  fmt::format("matrix {} of the batch: the matrix is singular", zero - all.signs.begin() + 1));
    }
    Json signs = Json::array();
    for (const auto sign : all.signs)
      signs.push_back(as_sign(sign, !has_imaginary_parts(run.input(0).first.precision)));
    run.finish({{"logdets", all.logarithms}, {"signs", signs}});
  }

  LogdetOptions how;
};

const Listed<LogdetCommand> logdet_command("logdet", "The logarithm of |det A|, and its sign");

}  // namespace
}  // namespace starla::cli
