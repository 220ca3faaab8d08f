#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {

void run_logdet(const Arguments& arguments) {
  Run run(arguments);
  const LogdetOptions how{static_cast<LogdetMethod>(arguments.method), arguments.tolerance, arguments.max_iterations};
  const auto in_place = [&](const Options& options) {
    return Cholesky(run.inputs().matrix(0), options, arguments.jitter);
  };
  if (const auto factor = run.compute_in_place(how.method == LogdetMethod::cholesky, in_place)) {
    return run.finish({{"logdet", factor->logdet()}, {"sign", 1}, {"standard_error", 0.0}, {"converged", true}});
  }
  const Operator a = run.jittered_operator();
  const LogDeterminant result = run.compute([&](const Options& options) { return logdet(a, how, options); });
  if (!result.converged) run.fail_at_the_end(result.report.warnings.back());
  Json sign;
  if (result.sign) sign = has_real_invariants(a) ? Json(static_cast<int>(result.sign->real())) : as_pair(*result.sign);
  run.finish({{"logdet", result.value},
              {"sign", sign},
              {"standard_error", result.standard_error},
              {"converged", result.converged}});
}

}  // namespace starla::cli
