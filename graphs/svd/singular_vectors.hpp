#pragma once

#include <vector>

#include "graphs/svd/factors.hpp"
#include "graphs/svd/plan.hpp"

namespace starla::core {

/// Does what singular_values does, for a plan with vectors, and also submits the tasks that write the factors.
template <class T>
std::vector<long double> singular_vectors(const Matrix<T>& a, long double norm, const SvdPlan& plan,
                                          const Factors<T>& factors);

}  // namespace starla::core
