#pragma once

#include "graphs/krylov/eigenpairs.hpp"

namespace starla::core {

template <class T> struct RuledPairs {
  Numbers values;
  std::vector<double> residuals, bounds;  ///< as in Eigenpairs
  HostMatrix<Complex<Real<T>>> vectors;
};

/// The best eigenpairs, if the operator's structure gives all of them. It waits.
template <class T> std::optional<RuledPairs<T>> eigenpairs_by_rule(const Operator<T>& a, const EigenGoal& goal);

/// Those that the goal asks for, among the ones of a system.
template <class T> RuledPairs<T> best_pairs(const Operator<T>& a, const Eigensystem<T>& system, const EigenGoal& goal);

/// ‖A·x − value·x‖. It waits.
template <class T> double residual_of(const Operator<T>& a, Number value, const Numbers& x);

}  // namespace starla::core
