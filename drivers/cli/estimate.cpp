// The commands trace and diag.
#include <fmt/format.h>

#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {
namespace {

Flags& estimate_flags(Flags& flags, const char* tolerance, EstimateOptions& how) {
  return flags.method(how.method)
      .tolerance(tolerance, how.tolerance)
      .integer("--probes", "Products with vectors: so many without --tol, and at most so many with it", 2, how.products)
      .choice<Probe>("--probe", "Default: rademacher", how.probe);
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

struct TraceCommand final : Command {
  explicit TraceCommand(Flags& flags) {
    estimate_flags(flags, "Of two standard errors over the trace (default: 1e-2)", how).computes(1, 1);
  }

  void run(const Arguments& arguments) const override {
    Run run(arguments);
    const Operator a = run.inputs().op(0);
    const Trace result = run.compute([&](const Options& options) { return trace(a, how, options); });
    run.finish(
        with_quality({{"trace", !has_imaginary_parts(a.precision()) || a.is_hermitian() ? Json(result.value.real())
                                                                                        : as_pair(result.value)}},
                     result, run));
  }

  EstimateOptions how;
};

struct DiagCommand final : Command {
  explicit DiagCommand(Flags& flags) {
    flags.integer("--offset", "Take the entries (i, i + N)", -std::numeric_limits<std::int64_t>::max(), offset);
    estimate_flags(flags, "Of the standard errors over the diagonal, in the 2-norm (default: 1e-2)", how)
        .output("--out-errors", "the standard errors", out_errors)
        .output("--out", "the diagonal", out)
        .computes(1, 1);
  }

  void run(const Arguments& arguments) const override {
    Run run(arguments);
    const Operator a = run.inputs().op(0);
    const Diagonal result = run.compute([&](const Options& options) { return diag(a, offset, how, options); });
    const Json keys = with_quality({{"offset", offset}, {"length", result.values.size()}}, result, run);
    run.save(result.values, out);
    run.save(result.standard_errors, out_errors);
    run.finish(keys);
  }

  EstimateOptions how;
  std::int64_t offset = 0;
  std::string out, out_errors;
};

const Listed<TraceCommand> trace_command("trace", "The trace of A, exact or estimated");
const Listed<DiagCommand> diag_command("diag", "A diagonal of A, exact or estimated");

}  // namespace
}  // namespace starla::cli
