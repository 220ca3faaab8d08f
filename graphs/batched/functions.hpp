// The methods for the matrix functions of a batch. There are none for members that are better served one at a time.
#pragma once

#include "codelets/batched/method.hpp"
#include "codelets/spectral/matrix_function.hpp"

namespace starla::core::batched {

/// The operands are A and f(A).
template <class T> Methods function_methods(const MatrixFunction& f, Index order);

/// Finds the members for which those methods do not hold, since they are not Hermitian. It is null if they hold for
/// all. Its one operand is A.
template <class T> MethodPtr function_test(const MatrixFunction& f, Index order);

}  // namespace starla::core::batched
