// Triangular solves and products, for A and B in any two tilings. Nothing here waits.
#pragma once

#include "tasks/matrix.hpp"

namespace starla::core {

/// B := op(A)⁻¹·B or B·op(A)⁻¹.
template <class T> void trsm(Side side, Triangle triangle, const Matrix<T>& a, const Matrix<T>& b);
/// X := op(A)⁻¹·X for an estimate or a correction. It is faster for a few vectors, and may lose digits.
template <class T> void rough_trsv(Triangle triangle, const Matrix<T>& a, const Matrix<T>& x);

/// B := op(A)·B or B·op(A).
template <class T> void trmm(Side side, Triangle triangle, const Matrix<T>& a, const Matrix<T>& b);

}  // namespace starla::core
