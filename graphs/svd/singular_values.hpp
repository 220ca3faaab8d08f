#pragma once

#include <vector>

#include "graphs/svd/plan.hpp"
#include "tasks/matrix.hpp"

namespace starla::core {

/// The singular values by two-stage reduction, in descending order. It waits for them, and destroys A.
/// `norm` is the Frobenius norm of A. The values are extended, since they may exceed the range of the entries.
template <class T> std::vector<long double> singular_values(const Matrix<T>& a, long double norm, const SvdPlan& plan);

}  // namespace starla::core
