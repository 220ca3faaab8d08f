// Functions of a general dense matrix. They destroy it, and their results may overflow.
#pragma once

#include "codelets/spectral/funm.hpp"
#include "graphs/operators/operator.hpp"

namespace starla::core {

/// By scaling and squaring. It waits for norms.
template <class T> Matrix<T> exponential(const Matrix<T>& a);
/// By repeated squaring, for a whole exponent from 1 up.
template <class T> Matrix<T> whole_power(Matrix<T> a, double exponent);
/// In one task on the host.
template <class T> Matrix<T> by_schur_form(const MatrixFunction& f, const Operator<T>& a);

}  // namespace starla::core
