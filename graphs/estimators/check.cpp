#include "graphs/estimators/check.hpp"

namespace starla::core {

template <class T>
EstimateCheck check_estimate(const Operator<T>& a, Index length, const Estimate& first, const EstimateGoal& goal,
                             const std::function<Estimate(const EstimateGoal&)>& estimate,
                             const std::function<Numbers()>& exact) {
  constexpr Index least_probes = 256;
  constexpr Index most_probes = 8192;
  const auto probed = [&](Index probes) {
    return estimate({Estimator::hutchinson, {}, probes, goal.normal_probes, ~goal.seed});
  };
  Estimate second = length > 0 ? probed(least_probes) : first;
  double own_error = first.error();
  // The standard error of a few samples may be far too small.
  if (first.method != Estimator::exact && first.products < least_probes / 4)
    own_error = std::max(own_error, second.error() * std::sqrt(least_probes / static_cast<double>(first.products)));

  const double enough = std::max(own_error, 1e-2 * std::max(first.size(), second.size() - second.error()));
  const double needed = second.error() > enough ? least_probes * std::pow(second.error() / enough, 2) : 0;
  if (length > 0 && static_cast<double>(length) <= std::clamp<double>(needed, 4 * least_probes, most_probes))
    second = {exact()};
  else if (needed > 0)
    second = probed(static_cast<Index>(std::min<double>(needed, most_probes)));

  Estimate gap = first;
  std::ranges::transform(first.values, second.values, gap.values.begin(), std::minus());
  // Half of the digits allows for the rounding errors of inverses.
  const double terms = static_cast<double>(typical_gain(a, goal.seed)) * std::sqrt(length);
  const double noise = std::hypot(own_error, second.error(), std::sqrt(epsilon<T>) * std::hypot(terms, second.size()));
  return {gap.size() == 0 ? 0 : 6 * gap.size() / noise, second.error() > std::max(own_error, first.size() / 10)};
}

#define INSTANTIATE(T)                                                                                   \
  template EstimateCheck check_estimate(const Operator<T>&, Index, const Estimate&, const EstimateGoal&, \
                                        const std::function<Estimate(const EstimateGoal&)>&,             \
                                        const std::function<Numbers()>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
