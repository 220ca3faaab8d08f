// An eigensolver errs by ε times the largest eigenvalue. A graded matrix, whose rows have unlike scales, determines
// its small eigenvalues far better than that (Demmel and Veselić, 1992), and this file recovers them.
#pragma once

#include "graphs/base/hermitian.hpp"

namespace starla::core {

/// Those of a Hermitian A with both triangles. A row of zeros gets the least of the others. It waits.
template <class T> Lengths row_scales(const Matrix<T>& a);

/// The factor between the scales of two rows from which a matrix counts as graded. Its small eigenvalues would then
/// lose six digits, or nearly all of FP32's. A matrix of order under 125 may lose fewer.
template <class T> double graded_range(Index order);

/// Whether the scales of the rows differ by more than that. It waits only if the diagonal leaves that open.
template <class T> bool is_graded(const Matrix<T>& a, const SymmetryNorms& found);

/// The factor by which an eigenvalue may lie under the largest, and still have an error of about n·ε times its size.
inline double harmless_range(Index order) { return 8 * std::sqrt(static_cast<double>(order)); }

/// Takes all ascending values of A·x = λ·B·x and their B-orthonormal vectors X, and recomputes them level by level:
/// those far under the largest are the eigenpairs of Xᴴ·A·X on their own columns, and so on downwards. Each product
/// with A errs only by the entries that a vector meets, so each value ends as accurate as those allow. B is L·Lᴴ, or I
/// if L has no rows. It waits.
template <class T>
void refine_by_levels(const Matrix<T>& a, const Matrix<T>& x, std::vector<long double>& values,
                      const Matrix<T>& l = {});

}  // namespace starla::core
