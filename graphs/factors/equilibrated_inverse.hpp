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

/// Where heavy columns of a wide A depend on each other, its solution of least norm is lost in their rounding errors,
/// but its fit is still determined. If X misses that fit, this adds the least change in the units of the columns, and
/// writes the new residual. It gives the rank in those units.
template <class T>
Index complete_fit(const Matrix<T>& a, RankRule rule, const Matrix<T>& b, const Matrix<T>& x,
                   const Matrix<T>& residual);

}  // namespace starla::core
