// Hermitian positive definite matrices, held in their lower tiles. Nothing here waits, so these
// graphs run into each other without a barrier.
#pragma once

#include <vector>

#include "codelets/cholesky/potrf.hpp"
#include "tasks/matrix.hpp"

namespace starla::core {

/// A := L where A = L·Lᴴ. The sum of the returned tiles gives the log-determinant, or the failed pivot.
template <class T> std::vector<Tile<DiagonalStatistics>> factor(const Matrix<T>& a, Math math);

/// B := op(L)⁻¹·B, for B with the same tile rows.
template <class T> void substitute(const Matrix<T>& l, Op op, const Matrix<T>& b, Math math);

/// B := (L·Lᴴ)⁻¹·B.
template <class T> void solve(const Matrix<T>& l, const Matrix<T>& b, Math math) {
  substitute(l, Op::none, b, math);
  substitute(l, Op::adjoint, b, math);
}

/// L := the lower triangle of (L·Lᴴ)⁻¹.
template <class T> void invert(const Matrix<T>& l, Math math);

}  // namespace starla::core
