// The methods for the matrix functions of a batch. There are none for members that are better served one at a time.
#pragma once

#include "codelets/spectral/matrix_function.hpp"
#include "graphs/batched/route.hpp"

namespace starla::core::batched {

/// The operands are A and f(A). A logarithm, and a power that is not whole, take only the Hermitian members together.
template <class T> Plan function_plan(const MatrixFunction& f, Index order);

}  // namespace starla::core::batched
