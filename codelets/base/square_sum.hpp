#pragma once

#include "codelets/base/scalar.hpp"

namespace starla::core {

/// A sum of squares that neither overflows nor underflows, by Blue's three scaled accumulators.
struct SquareSum {
  double small = 0, medium = 0, large = 0;

  /// Whether a magnitude can be squared as it is. NaN can.
  STARLA_HD static bool is_medium(double size) { return !(size > 0x1p400 || size < 0x1p-400); }
  STARLA_HD void add(double x) {
    const double size = std::fabs(x);
    if (is_medium(size))
      medium += x * x;
    else if (size > 1)
      large += (x * 0x1p-600) * (x * 0x1p-600);
    else
      small += (x * 0x1p600) * (x * 0x1p600);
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
