// The step of the one-sided Jacobi methods, in FP64.
#pragma once

#include "codelets/backend/host_matrix.hpp"
#include "codelets/backend/lapack.hpp"

namespace starla::core {

template <class W> double vector_length(Index count, const W* x, Index step = 1) {
  return for_type<W>(nullptr, cblas_dnrm2, nullptr, cblas_dznrm2)(narrow(count), x, narrow(step));
}

/// xᴴ·y.
template <class W> W vector_dot(Index count, const W* x, const W* y) {
  W product{};
  if constexpr (is_complex<W>)
    cblas_zdotc_sub(narrow(count), x, 1, y, 1, &product);
  else
    product = cblas_ddot(narrow(count), x, 1, y, 1);
  return product;
}

/// Makes two columns with this `product` orthogonal, and updates their lengths. With the `sign` 1, that is a rotation,
/// which keeps x·xᴴ + y·yᴴ. With −1 it is a hyperbolic one, which keeps x·xᴴ − y·yᴴ.
template <class W>
void rotate_columns(Index rows, W* x, W* y, W product, double& x_length, double& y_length, double sign = 1) {
  const double size = std::abs(as_number(product));
  const double overlap = size / x_length / y_length;
  const double cotangent = (y_length / x_length - sign * x_length / y_length) / (2 * overlap);  // of twice the angle
  const double root = sign > 0 ? std::hypot(1.0, cotangent) : std::sqrt(cotangent - 1) * std::sqrt(cotangent + 1);
  const double tangent = std::copysign(1.0, cotangent) / (std::abs(cotangent) + root);
  const double cosine = 1 / std::sqrt(1 + sign * tangent * tangent);
  const W sine = product / size * (tangent * cosine);
  for (Index i = 0; i < rows; ++i) {
    const W old = x[i];
    x[i] = old * cosine - y[i] * conj(sine);
    y[i] = y[i] * cosine + old * sine * sign;
  }
  x_length = vector_length(rows, x);
  y_length = vector_length(rows, y);
}

}  // namespace starla::core
