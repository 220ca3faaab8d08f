#include "starla/estimate.hpp"

#include <fmt/format.h>

#include "drivers/api/enums.hpp"
#include "drivers/api/operator_internals.hpp"
#include "graphs/estimators/estimate.hpp"

namespace starla {
namespace {

core::EstimateGoal goal_for(const EstimateOptions& how, const Options& options) {
  const core::Index least = how.method <= Estimator::hutchinson ? 2 : 6;
  if (how.products.value_or(least) < least) {
    throw Error(Error::Kind::input,
                fmt::format("a standard error by this method needs at least {} products, and {} were allowed", least,
                            *how.products));
  }
  const bool has_tolerance = how.tolerance || !how.products;
  return {.method = detail::in_core(how.method),
          .tolerance = has_tolerance
                           ? std::optional(detail::tolerance_for(how.tolerance, core::default_estimate_tolerance))
                           : std::nullopt,
          .most_products = how.products.value_or(1 << 17),
          .normal_probes = how.probe == Probe::normal,
          .seed = options.seed};
}

/// The distance to a small independent estimate, in their joint standard errors.
template <class T, class F>
Check second_opinion(const core::Estimate& first, core::EstimateGoal goal, long double norm, F estimate) {
  const core::Estimate second = estimate(core::EstimateGoal{
      .method = core::Estimator::hutchinson, .most_products = 64, .normal_probes = true, .seed = ~goal.seed});
  core::Estimate gap = first;
  std::ranges::transform(first.values, second.values, gap.values.begin(), std::minus());
  return {gap.size() == 0
              ? 0
              : gap.size() / std::hypot(first.error(), second.error(), static_cast<double>(norm * core::epsilon<T>))};
}

/// `estimate` takes a goal.
template <class T, class F>
core::Estimate run(const core::Operator<T>& a, core::EstimateGoal goal, const char* exchangeable_name,
                   const Options& options, Estimate& result, F estimate) {
  std::vector<std::string> warnings;
  goal.math = detail::math_for(options, io::precision_for<T>, warnings);
  core::Estimate found;
  Report report = detail::operands_of(a).run("", options, 0, [&] { found = estimate(goal); });
  if (!std::isfinite(found.size())) throw core::NumericalError("the result overflows");
  report.method = std::array{"", "exact", "hutchinson", "hutch++", exchangeable_name}[static_cast<int>(found.method)];
  a.list_warnings(warnings);
  detail::append(report.warnings, warnings);
  if (options.check) report.check = second_opinion<T>(found, goal, core::typical_gain(a, options.seed), estimate);
  result = {found.error(), found.products, found.converged, found.rule, std::move(report)};
  return found;
}

}  // namespace

Trace trace(const Operator& a, const EstimateOptions& estimate, const Options& options) {
  detail::require_square(a);
  return detail::call(a, [&]<class T>(const core::Operator<T>& typed) {
    Trace result;
    const auto compute = [&](const core::EstimateGoal& goal) {
      return core::estimate_trace(detail::core_of<T>(a), goal);
    };
    result.value = run(typed, goal_for(estimate, options), "xtrace", options, result, compute).values.front();
    if (typed.is_hermitian() || !core::is_complex<T>) result.value.imag(0);
    return result;
  });
}

Diagonal diag(const Operator& a, std::int64_t offset, const EstimateOptions& estimate, const Options& options) {
  if (offset != 0 && (offset >= a.cols() || offset <= -a.rows())) {
    throw Error(Error::Kind::input, fmt::format("{} is {}x{}, so it has no diagonal at the offset {}",
                                                detail::Internals::of(a).name, a.rows(), a.cols(), offset));
  }
  return detail::call(a, [&]<class T>(const core::Operator<T>& typed) {
    Diagonal result;
    const auto compute = [&](const core::EstimateGoal& goal) {
      return core::estimate_diagonal(detail::core_of<T>(a), offset, goal);
    };
    core::Estimate found = run(typed, goal_for(estimate, options), "xdiag", options, result, compute);
    if ((typed.is_hermitian() && offset == 0) || !core::is_complex<T>) {
      for (std::complex<double>& value : found.values) value.imag(0);
    }
    result.values = std::move(found.values);
    result.standard_errors = std::move(found.errors);
    return result;
  });
}

}  // namespace starla
