// QR of a skinny FP32 matrix from its Gram matrix in FP64 (Yamazaki, Tomov and Dongarra, 2015). It has no reduction for
// each column, which bounds Householder's speed. The reflectors follow from an LU of Q (Ballard et al., 2015).
#pragma once

#include "graphs/qr/qr.hpp"

namespace starla::core {

/// Returns nothing, and leaves A as it was, unless the plan suits the method and A is conditioned well enough for Q to
/// be orthonormal in FP32. It waits for its tasks.
std::optional<QrFactor<float>> try_cholesky_qr(const Matrix<float>& a, const QrPlan& plan);

}  // namespace starla::core
