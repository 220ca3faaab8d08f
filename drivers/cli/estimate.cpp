// The commands trace and diag.
#include <fmt/format.h>

#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {
namespace {

EstimateOptions options_of(const Arguments& arguments) {
  return {static_cast<Estimator>(arguments.method), arguments.tolerance, arguments.probes, arguments.probe};
}

/// Adds what traces and diagonals share to their keys.
Json with_quality(Json keys, const Estimate& estimate, Run& run) {
  if (!estimate.converged) {
    run.fail_at_the_end(fmt::format(
        "the standard error is {:.3g} after {} products, which does not meet the tolerance; raise --tol or --probes",
        estimate.standard_error, estimate.products));
  }
  keys.update(Json{
      {"standard_error", estimate.standard_error}, {"products", estimate.products}, {"converged", estimate.converged}});
  if (!estimate.rule.empty()) keys["rule"] = estimate.rule;
  return keys;
}

}  // namespace

void run_trace(const Arguments& arguments) {
  Run run(arguments);
  const Operator a = run.inputs().op(0);
  const Trace result = run.compute([&](const Options& options) { return trace(a, options_of(arguments), options); });
  run.finish(with_quality({{"trace", has_real_invariants(a) ? Json(result.value.real()) : as_pair(result.value)}},
                          result, run));
}

void run_diag(const Arguments& arguments) {
  Run run(arguments);
  const Operator a = run.inputs().op(0);
  const Diagonal result =
      run.compute([&](const Options& options) { return diag(a, arguments.offset, options_of(arguments), options); });
  const Json keys = with_quality({{"offset", arguments.offset}, {"length", result.values.size()}}, result, run);
  run.save(result.values, arguments.out);
  run.save(std::vector<std::complex<double>>(result.standard_errors.begin(), result.standard_errors.end()),
           arguments.out_vectors);
  run.finish(keys);
}

}  // namespace starla::cli
