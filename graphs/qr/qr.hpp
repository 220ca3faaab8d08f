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

/// It uses A up, and may wait. No square of an entry that matters may over- or underflow.
template <class T> QrFactor<T> geqrf(const Matrix<T>& a, const QrPlan& plan);

/// A GPU's reflectors leave phases on the diagonal of a complex R. It moves them into Q, as LAPACK has it. Q may have
/// no columns.
template <class T> void make_diagonal_real(const Matrix<T>& q, const Matrix<T>& r);

}  // namespace starla::core
