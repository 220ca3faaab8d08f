#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

/// By the operator's rules, unless the request names a solver. Otherwise directly where that is affordable, and beyond
/// that by iteration. It throws Singular, which for a tall operator means dependent columns. Unless it iterates,
/// the factor stays with the operator.
template <class T> Factor<T> factorise(const OperatorPtr<T>& a, const Request& request);

/// It factors A when it is first used, and keeps the factor.
template <class T> OperatorPtr<T> inverse(const OperatorPtr<T>& a);

}  // namespace starla::core
