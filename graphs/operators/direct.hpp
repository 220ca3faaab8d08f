// Solves through the dense form.
#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

template <class T> bool has_room_for_direct(const Operator<T>& a);

/// By Cholesky where that succeeds, and otherwise by QR, unless the request names one of them.
template <class T> Factor<T> direct_factor(const Operator<T>& a, const Request& request);

/// An estimate from above, by one step of inverse iteration. It is 0 after an overflow.
template <class T> double smallest_singular_value(const Operator<T>& inverse, std::uint64_t seed);

}  // namespace starla::core
