#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

/// A positive definite P near A.
template <class T> struct Preconditioner {
  Factor<T> factor;
  std::vector<OperatorPtr<T>> roots;  ///< P is the sum of their B·Bᴴ
};

/// From the approximation that the rules of a Hermitian A give.
template <class T> Preconditioner<T> precondition(const Operator<T>& a, const Request& request);

}  // namespace starla::core
