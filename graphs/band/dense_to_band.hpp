#pragma once

#include "graphs/svd/logs.hpp"

namespace starla::core {

/// Leaves, at the top of op(A), an upper band of the plan's `wide` width with the singular values of A.
/// What lies outside the band is undefined. A matrix in 16 bits has no `logs`.
template <class T> void dense_to_band(const Matrix<T>& a, const SvdPlan& plan, Logs<Arithmetic<T>>* logs = nullptr);

}  // namespace starla::core
