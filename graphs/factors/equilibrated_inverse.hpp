// Least squares whose rows or columns are in unlike units, and the tests of whether their small ones can be trusted.
#pragma once

#include "graphs/factors/qr_inverse.hpp"

namespace starla::core {

/// The pseudoinverse of op(A), which is tall, and its rank. There is none where the scales make no difference to that
/// of A as it is, which has this rank, or where the light rows cannot be told from rounding errors.
template <class T>
std::optional<std::pair<QrInverse<T>, Index>> equilibrated_inverse(const Matrix<T>& a, RankRule rule, Index plain_rank,
                                                                   bool is_graded);

/// Replaces the solution X of A as it is, and its residual, by A⁺·B and B − A·X. It leaves both and returns false where
/// that solution would be made of rounding errors. The residual may be B.
template <class T>
bool improve_by_inverse(const Matrix<T>& a, const QrInverse<T>& inverse, RankRule rule, const Matrix<T>& b,
                        const Matrix<T>& x, const Matrix<T>& residual);

}  // namespace starla::core
