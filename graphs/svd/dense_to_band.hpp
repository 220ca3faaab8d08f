#pragma once

#include "graphs/svd/plan.hpp"
#include "tasks/matrix.hpp"

namespace starla::core {

/// Leaves, at the top of op(A), an upper band of the plan's `wide` width with the singular values of A.
/// What lies outside the band is undefined.
template <class T> void dense_to_band(const Matrix<T>& a, const SvdPlan& plan);

}  // namespace starla::core
