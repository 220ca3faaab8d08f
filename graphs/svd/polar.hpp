// The polar decomposition A = U·P.
#pragma once

#include "tasks/matrix.hpp"

namespace starla::core {

/// U has the shape of A, and orthonormal columns or rows. P is positive semidefinite. It scales A, whose Frobenius norm
/// this is, waits, and gives the name of its method.
template <class T>
const char* polar(const Matrix<T>& a, long double norm, const Matrix<T>& u, const Matrix<T>& p, std::uint64_t seed);

}  // namespace starla::core
