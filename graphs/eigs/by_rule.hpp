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

}  // namespace starla::core
