// Solves through the dense form.
#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

template <class T> bool has_room_for_direct(const Operator<T>& a);

/// By Cholesky where that succeeds, and otherwise by QR, unless the request names one of them.
template <class T> Factor<T> direct_factor(const Operator<T>& a, const Request& request);

}  // namespace starla::core
