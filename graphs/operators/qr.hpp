#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

/// By the Householder sweeps of the SVD, after scaling the columns, and the rows too of a square operator.
template <class T> Factor<T> by_qr(const Operator<T>& a, const Request& request);

}  // namespace starla::core
