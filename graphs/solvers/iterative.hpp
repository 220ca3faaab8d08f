#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

/// CG and SLQ for a Hermitian operator until it proves indefinite, GMRES for others, and CG on the normal equations
/// of a tall one. Unless the request names one of them, a failure leads to a direct method where that has room.
template <class T> Factor<T> iterative_factor(const OperatorPtr<T>& a, const Request& request);

}  // namespace starla::core
