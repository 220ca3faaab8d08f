#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

/// For a square operator. An automatic request gets nothing unless A proves to be positive definite.
template <class T> std::optional<Factor<T>> by_cholesky(const Operator<T>& a, const Request& request);

}  // namespace starla::core
