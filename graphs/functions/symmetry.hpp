// When a matrix function may take its operand for Hermitian.
//
// The rule for Hermitian matrices forgives differences that are rounding errors beside the diagonal. But the diagonal
// need not survive in f(A): the logarithm of I + E is about E, and a high power multiplies E. So a function applies
// the rule to the entries beside the diagonal.
#pragma once

#include "codelets/spectral/funm.hpp"
#include "graphs/base/hermitian.hpp"
#include "graphs/base/norms.hpp"
#include "graphs/operators/operator.hpp"

namespace starla::core {

/// For entries that the rule finds Hermitian. It waits.
template <class T> bool stays_hermitian(const MatrixFunction& f, const Matrix<T>& a);
/// For an operator that is known as Hermitian, from the parts of it that store entries. It waits.
template <class T> bool stays_hermitian(const MatrixFunction& f, const Operator<T>& a);

}  // namespace starla::core
