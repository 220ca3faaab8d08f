// Small problems on the host, in FP64. W is double or Complex<double>.
#pragma once

#include "codelets/backend/host_matrix.hpp"

namespace starla::core {

/// By Gaussian elimination. A pivot that is exactly zero counts as a rounding error.
template <class W> HostMatrix<W> inverse_of(HostMatrix<W> a);

/// Entry (1, 1) of log(T), for a symmetric tridiagonal T. NaN unless T is positive definite.
double corner_of_logarithm(std::vector<double> diagonal, std::vector<double> beside);

}  // namespace starla::core
