#pragma once

#include "codelets/support/scalar.hpp"

namespace starla::core {

/// A sum of squares that neither overflows nor underflows, by Blue's three scaled accumulators.
struct SquareSum {
  double small = 0, medium = 0, large = 0;

  STARLA_HD void add(double x) {
    const double size = std::fabs(x);
    if (size > 0x1p400)
      large += (x * 0x1p-600) * (x * 0x1p-600);
    else if (size < 0x1p-400)
      small += (x * 0x1p600) * (x * 0x1p600);
    else
      medium += x * x;
  }
  STARLA_HD void add(Complex<double> x) {
    add(x.re);
    add(x.im);
  }
  STARLA_HD SquareSum& operator+=(const SquareSum& other) {
    small += other.small;
    medium += other.medium;
    large += other.large;
    return *this;
  }
  /// Extended, since the norm of finite doubles need not be one.
  long double root() const { return std::sqrt(small * 0x1p-1200L + medium + large * 0x1p1200L); }
};

}  // namespace starla::core
