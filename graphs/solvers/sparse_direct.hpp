// Factors of sparse operators, and of sums of sparse and diagonal ones. They are made on the first rank's host.
#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

enum class SparseBudget {
  quick,     ///< what an iteration or the dense form might take
  generous,  ///< minutes, for a job that has no good alternative
};

/// Nothing if A has no sparse form with a full diagonal, or its fill exceeds the budget. With Solver::cholesky, it
/// throws Indefinite unless A is positive definite.
template <class T>
std::optional<Factor<T>> sparse_factor(const OperatorPtr<T>& a, const Request& request, SparseBudget budget);

/// The same for a solve or a determinant, which another method may serve better.
template <class T> std::optional<Factor<T>> sparse_factor_if_quicker(const OperatorPtr<T>& a, const Request& request);

}  // namespace starla::core
