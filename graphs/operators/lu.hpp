#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

/// For a square operator. It throws Singular. An automatic request gets nothing where the entries of U grow too much.
template <class T> std::optional<Factor<T>> by_lu(const Operator<T>& a, const Request& request);

}  // namespace starla::core
