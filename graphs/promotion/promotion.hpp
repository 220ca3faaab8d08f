#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

/// The same structure and entries, in a type that is either wider or complex. It waits.
template <class To, class From> OperatorPtr<To> promoted(const OperatorPtr<From>& a);

}  // namespace starla::core
