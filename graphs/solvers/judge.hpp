// The accuracy of a solve with an operator, whose entries only its products show.
#pragma once

#include "graphs/factors/refinement.hpp"
#include "graphs/operators/operator.hpp"

namespace starla::core {

/// A column of scales that bring the diagonal of a square A near 1. It is empty unless a rule gives a diagonal that has
/// no zero, and whose entries are uneven.
template <class T> Matrix<T> diagonal_scales(const Operator<T>& a);

/// The relative error of A's own products beyond rounding, as that of a part in FP32 or of a Krylov method in it.
template <class T> double product_error(const Operator<T>& a);

/// Whether a solution is backward stable, or as accurate as the products with A allow.
template <class T> bool is_as_good_as_products(const Operator<T>& a, const Accuracy& accuracy) {
  return is_backward_stable<T>(accuracy, a.rows()) || accuracy.backward_error <= product_error(a);
}

/// r := b − op(A)·x, without its rounding errors, for a square A and vectors in the same blocks. `column_scales` is as
/// for EquationTerms. It waits.
template <class T>
Accuracy judge_solution(const Operator<T>& a, Op op, const Matrix<T>& column_scales, const Vectors<T>& b,
                        const Vectors<T>& x, const Vectors<T>& r, std::uint64_t seed);

/// For a tall A, the backward errors are those of the normal equations: |Aᴴ·r| over |Aᴴ|·(|A|·|x| + |b|). It waits.
template <class T>
Accuracy judge_least_squares(const Operator<T>& a, const Vectors<T>& b, const Vectors<T>& x, std::uint64_t seed);

}  // namespace starla::core
