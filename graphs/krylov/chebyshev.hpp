#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

/// The Chebyshev polynomial that stays within ±1 on an interval. Its degree is odd, so values on either side stay
/// apart.
struct Chebyshev {
  Interval damped;
  Index degree = 1;

  /// The highest degree, up to `most`, at which `value` is amplified no more than `gain` times.
  static Chebyshev with_gain(Interval damped, double value, double gain, Index most) {
    Chebyshev filter{damped};
    const double rate = std::acosh(std::max(std::abs(value - filter.centre()) / filter.radius(), 1.0));
    filter.degree = (static_cast<Index>(std::clamp(std::acosh(gain) / rate, 1.0, static_cast<double>(most))) - 1) | 1;
    return filter;
  }

  double centre() const { return (damped.low + damped.high) / 2; }
  double radius() const { return (damped.high - damped.low) / 2; }
  /// The point outside the interval with this image, or the nearer end for an image within ±1.
  double preimage(double image) const {
    const double rate = std::acosh(std::max(std::abs(image), 1.0)) / static_cast<double>(degree);
    return centre() + std::copysign(radius() * std::cosh(rate), image);
  }

  /// y := p(scale·A)·x, with `spare` of the same shape.
  template <class T>
  void apply(const Operator<T>& a, double scale, const Vectors<T>& x, const Vectors<T>& y,
             const Vectors<T>& spare) const {
    const double shift = centre() / scale;
    const Action recur{.alpha = 2 * scale / radius(), .beta = -1};
    a.apply({.alpha = scale / radius()}, x, y, shift);
    if (degree > 1) copy(x, spare);
    for (Index k = 1; k < degree; k += 2) {
      a.apply(recur, y, spare, shift);
      a.apply(recur, spare, y, shift);
    }
  }
};

}  // namespace starla::core
