#pragma once

#include "codelets/backend/blas.hpp"
#include "tasks/matrix.hpp"

namespace starla::core {

/// Whether the product is an AᴴB that is summed by the kernel for tall and skinny operands.
bool is_tall_skinny(const Product& product, Shape result, Index inner);

/// C := β·C + α·op(A)·op(B), in any three tilings. With β = 0, C is not read.
template <class T>
void gemm(const Product& product, const Matrix<T>& a, const Matrix<T>& b, const Matrix<Arithmetic<T>>& c);

/// C := β·C + α·op(A)·op(A)ᴴ, where op is the product's `op_a`, and α and β are real. Only the lower triangle is
/// computed, and the upper one becomes its mirror image.
template <class T> void hermitian_product(const Product& product, const Matrix<T>& a, const Matrix<Arithmetic<T>>& c);

}  // namespace starla::core
