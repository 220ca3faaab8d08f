// Hermitian positive definite matrices, held in their lower tiles. Nothing here waits, so these
// graphs run into each other without a barrier.
#pragma once

#include <vector>

#include "codelets/cholesky/potrf.hpp"
#include "graphs/blas/triangular.hpp"

namespace starla::core {

template <class T> Index lower_bytes(const Matrix<T>& a) { return (a.bytes() + a.tile_rows() * a.tile_bytes()) / 2; }

/// A := L where A = L·Lᴴ. The sum of the returned tiles gives the log-determinant, or the failed pivot.
template <class T> std::vector<Tile<DiagonalStatistics>> potrf(const Matrix<T>& a);

/// B := (L·Lᴴ)⁻¹·B.
template <class T> void potrs(const Matrix<T>& l, const Matrix<T>& b) {
  trsm(Side::left, {}, l, b);
  trsm(Side::left, {.op = Op::adjoint}, l, b);
}

/// L := the lower triangle of (L·Lᴴ)⁻¹.
template <class T> void potri(const Matrix<T>& l);

}  // namespace starla::core
