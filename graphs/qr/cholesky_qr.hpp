// QR of a skinny matrix from its Gram matrix in FP64: once for FP32 (Yamazaki, Tomov and Dongarra, 2015), and twice for
// FP64 (Yamamoto et al., 2015). It has no reduction for each column, which bounds Householder's speed. The reflectors
// follow from an LU of Q (Ballard et al., 2015).
#pragma once

#include "graphs/qr/qr.hpp"

namespace starla::core {

/// Returns nothing, and leaves A as it was, unless the plan suits the method and A is conditioned well enough for Q to
/// be orthonormal. It waits for its tasks.
template <class T> std::optional<QrFactor<T>> try_cholesky_qr(const Matrix<T>& a, const QrPlan& plan);

}  // namespace starla::core
