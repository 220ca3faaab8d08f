#pragma once

#include "graphs/estimators/estimate.hpp"

namespace starla::core {

struct EstimateCheck {
  double ratio;  ///< 30 at five joint standard errors
  bool is_weak;  ///< the second estimate is too noisy to tell the first from zero
};

/// Compares a trace or a diagonal with an independent one, which takes probes until its error is no larger, or is
/// exact. `estimate` computes that for a goal, and `exact` with one product for each of the `length` entries.
template <class T>
EstimateCheck check_estimate(const Operator<T>& a, Index length, const Estimate& first, const EstimateGoal& goal,
                             const std::function<Estimate(const EstimateGoal&)>& estimate,
                             const std::function<Numbers()>& exact);

}  // namespace starla::core
