#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

/// `exchangeable` is XTrace or XDiag.
enum class Estimator { automatic, exact, hutchinson, hutch_plus_plus, exchangeable };

struct EstimateGoal {
  Estimator method = Estimator::automatic;
  std::optional<double> tolerance = {};  ///< without one, all products are used
  Index most_products = 0;
  bool normal_probes = false;
  std::uint64_t seed = 0;
  bool prefers_exact = false;  ///< wherever that is within the budget of an exact result
};

/// A trace is a single value.
struct Estimate {
  Numbers values;
  std::vector<double> errors;  ///< standard errors
  Estimator method = Estimator::exact;
  Index products = 0;
  bool converged = true;
  std::string rule = {};  ///< the structure that gave an exact result

  /// The 2-norms of the values and of the errors.
  double size() const;
  double error() const;
};

/// These wait for their result.
template <class T> Estimate estimate_trace(const OperatorPtr<T>& a, const EstimateGoal& goal);
template <class T> Estimate estimate_diagonal(const OperatorPtr<T>& a, Index offset, const EstimateGoal& goal);

}  // namespace starla::core
