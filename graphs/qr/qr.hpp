// Householder QR. A tall matrix goes by a tree: groups of tile rows are factored on their own, and then the stack of
// their Rs (Demmel, Grigori, Hoemmen and Langou, 2012).
#pragma once

#include "graphs/qr/block_reflectors.hpp"
#include "graphs/qr/qr_plan.hpp"

namespace starla::core {

/// op(A) = Q·[op(r); 0].
template <class T> struct QrFactor {
  Matrix<T> r;  ///< with its zeros written out; it may share tiles with A
  BlockReflectors<Arithmetic<T>> q;
  bool is_from_gram = false;
};

/// Factors op(A), destroys A, and may wait for tasks. No square of an entry that matters may over- or underflow.
template <class T> QrFactor<T> geqrf(const Matrix<T>& a, const QrPlan& plan);

/// Moves the phases that a GPU's reflectors leave on the diagonal of a complex R into Q, as LAPACK has them. Q may have
/// no columns.
template <class T> void make_diagonal_real(const Matrix<T>& q, const Matrix<T>& r);

}  // namespace starla::core
