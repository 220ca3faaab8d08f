#include "starla/estimate.hpp"

#include <numeric>

#include "drivers/api/enums.hpp"
#include "drivers/api/operator_internals.hpp"
#include "graphs/estimators/check.hpp"
#include "graphs/factors/choice.hpp"
#include "graphs/operators/exact.hpp"

namespace starla {
namespace {

using namespace detail;

core::EstimateGoal estimate_goal(const Driver& driver, const EstimateOptions& how) {
  const core::Index least = how.method <= Estimator::hutchinson ? 2 : 6;
  const core::Index most = how.products.value_or(1 << 17);
  require(most >= least, "a standard error by this method needs at least {} products, and {} were allowed", least,
          most);
  std::optional<double> tolerance;
  if (how.tolerance || !how.products) tolerance = tolerance_for(how.tolerance, core::default_estimate_tolerance);
  return {.method = in_core(how.method),
          .tolerance = tolerance,
          .most_products = most,
          .normal_probes = how.probe == Probe::normal,
          .seed = driver.options().seed,
          .prefers_exact = how.method == Estimator::automatic && !how.tolerance && !how.products};
}

/// Computes the diagonal at this offset. Without an offset, the only value is the trace.
Diagonal run_estimate(const Operator& given, std::optional<core::Index> offset, const EstimateOptions& how,
                      const Options& options) {
  return drive(given, Operands(given), options, [&]<class T>(Driver& driver, const core::OperatorPtr<T>& a) {
    const core::EstimateGoal goal = estimate_goal(driver, how);
    const auto estimate = [&](const core::EstimateGoal& wanted) {
      return offset ? core::estimate_diagonal(a, *offset, wanted) : core::estimate_trace(a, wanted);
    };
    core::Estimate found;
    driver.input(*a).run(0, [&] { found = estimate(goal); });
    if (!std::isfinite(found.size())) throw core::NumericalError("the result overflows");
    const std::array methods{"", "exact", "hutchinson", "hutch++", offset ? "xdiag" : "xtrace"};
    driver.method(methods[static_cast<int>(found.method)]);
    if (goal.prefers_exact && found.method != core::Estimator::exact)
      driver.warn(core::unasked_estimate(offset ? "diagonal" : "trace", found.error()));

    const auto exact = [&] {
      const core::Numbers entries = core::diagonal_by_products(*a, offset.value_or(0));
      return offset ? entries : core::Numbers{std::accumulate(entries.begin(), entries.end(), core::Number())};
    };
    Report report = driver.finish([&] {
      const auto check = core::check_estimate(*a, a->diagonal_length(offset.value_or(0)), found, goal, estimate, exact);
      if (check.is_weak) driver.warn("the check is weak: the noise of its own probes is near the result's size");
      return check.ratio;
    });
    if ((a->is_hermitian() && offset.value_or(0) == 0) || !core::is_complex<T>) {
      for (std::complex<double>& value : found.values) value.imag(0);
    }
    return Diagonal{{found.error(), found.products, found.converged, found.rule, std::move(report)},
                    std::move(found.values),
                    std::move(found.errors)};
  });
}

}  // namespace

Trace trace(const Operator& a, const EstimateOptions& estimate, const Options& options) {
  require_square(a);
  const Diagonal found = run_estimate(a, {}, estimate, options);
  return {static_cast<const Estimate&>(found), found.values.front()};
}

Diagonal diag(const Operator& a, std::int64_t offset, const EstimateOptions& estimate, const Options& options) {
  require(offset == 0 || (offset < a.cols() && offset > -a.rows()),
          "{} is {}x{}, so it has no diagonal at the offset {}", name_of(a), a.rows(), a.cols(), offset);
  return run_estimate(a, offset, estimate, options);
}

}  // namespace starla
