// The SVD of a small matrix on a GPU as one task. The two-stage method has too long a chain of kernels for it.
#pragma once

#include <optional>

#include "graphs/svd/factors.hpp"

namespace starla::core {

/// Whether this method is the faster way to the vectors of a matrix that is on the GPU already.
template <class T> bool suits_polar_svd(const Matrix<T>& a, long double norm);

/// Writes all vectors, and returns the values. It returns nothing if the library's result is not accurate. A is left as
/// it was.
template <class T> std::optional<std::vector<long double>> polar_svd(const Matrix<T>& a, const Factors<T>& factors);

}  // namespace starla::core
