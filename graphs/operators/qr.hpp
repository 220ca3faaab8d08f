#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

/// After scaling the rows of a square operator. It throws Singular for dependent columns.
template <class T> Factor<T> by_qr(const Operator<T>& a, const Request& request);

}  // namespace starla::core
