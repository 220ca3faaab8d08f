#pragma once

#include "codelets/base/view.hpp"

namespace starla::core::batched {

/// The larger part of x, or infinity if it is not finite.
template <class T> STARLA_HD double size_of(T x) {
  return is_finite(x) ? std::fmax(std::fabs(real(x)), std::fabs(imag(x))) : INFINITY;
}

/// The power of two that brings `largest` nearest to 2^target, among those that R holds with their reciprocals.
template <class R> STARLA_HD R unit_scale(double largest, int target = 0) {
  constexpr int limit = std::numeric_limits<R>::max_exponent - 2;
  if (largest == 0 || !std::isfinite(largest)) return 1;
  const int exponent = target - std::ilogb(largest);
  return static_cast<R>(std::ldexp(1.0, exponent > limit ? limit : (exponent < -limit ? -limit : exponent)));
}

/// The entries of a Hermitian matrix, from its lower triangle.
template <class T> struct FromLower {
  Strided<const T> a;

  STARLA_HD T operator()(Index i, Index j) const {
    return i == j ? T(real(a(i, i))) : (i > j ? a(i, j) : conj(a(j, i)));
  }
};

}  // namespace starla::core::batched
