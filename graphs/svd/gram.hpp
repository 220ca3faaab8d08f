#pragma once

#include <vector>

#include "graphs/svd/factors.hpp"

namespace starla::core {

/// The `count` largest singular values, from one eigendecomposition of the smaller of AᴴA and AAᴴ. It waits for them,
/// and scales A. The other factor is a product with A, so U·Σ·Vᴴ is A even where the values are noise.
template <class T>
std::vector<long double> svd_by_gram(const Matrix<T>& a, long double norm, Index count, const Factors<T>* factors);

}  // namespace starla::core
