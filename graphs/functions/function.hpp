#pragma once

#include "codelets/spectral/funm.hpp"
#include "graphs/operators/operator.hpp"

namespace starla::core {

/// f(A) for a square A. Its products choose among rules, the dense form and Krylov methods, and throw if A proves to be
/// outside the domain.
template <class T> OperatorPtr<T> function_of(const OperatorPtr<T>& a, const MatrixFunction& f);

/// What function_of() was given for an operator with the name "function".
template <class T> MatrixFunction function_in(const Operator<T>& a);

}  // namespace starla::core
