// The functions of distance that kernel matrices are made of.
#pragma once

#include "codelets/base/scalar.hpp"

namespace starla::core {

/// exp(−t) for t ≥ 0, without a branch, so that loops over it vectorise. Far below rounding it is 0, since
/// subnormal numbers would slow down what follows.
template <class R> STARLA_HD R decay(R t) {
  constexpr bool is_wide = sizeof(R) == 8;
  using Bits = std::conditional_t<is_wide, std::uint64_t, std::uint32_t>;
  constexpr int significand = is_wide ? 52 : 23;
  constexpr R rounder = is_wide ? 0x1.8p52 : 0x1.8p23;
  constexpr R limit = is_wide ? 300 : 40;
  const R shifted = t * R(-1.4426950408889634) + rounder;  // its low bits hold the power of two
  const R power = shifted - rounder;
  const R rest = (power * R(is_wide ? -0.69314718036912382 : -0.693359375) - t) -
                 power * R(is_wide ? 1.9082149292705877e-10 : -2.12194440e-4);
  constexpr double taylor[] = {1.,        1.,         1. / 2,      1. / 6,       1. / 24,       1. / 120,      1. / 720,
                               1. / 5040, 1. / 40320, 1. / 362880, 1. / 3628800, 1. / 39916800, 1. / 479001600};
  constexpr int degree = is_wide ? 12 : 7;
  R sum = R(taylor[degree]);
#ifdef __CUDA_ARCH__
#pragma unroll
#elif !defined(__CUDACC__)
#pragma GCC unroll 12
#endif
  for (int k = degree - 1; k >= 0; --k) sum = sum * rest + R(taylor[k]);
  const R result = bits_as<R>(bits_as<Bits>(sum) + (bits_as<Bits>(shifted) << significand));
  return t < limit ? result : 0;
}

struct Covariance {
  /// `closed` is Matérn's function for ν = 1/2, 3/2 or 5/2, and `general` that for any other ν.
  enum class Kind { gaussian, closed, general };

  Kind kind;
  double nu;
  double rate;  ///< of the squared distance: 1/(2ℓ²) for the Gaussian, and otherwise 2ν/ℓ²

  static Covariance gaussian(double length) { return {Kind::gaussian, 0, 0.5 / (length * length)}; }
  static Covariance matern(double length, double nu) {
    return {nu == 0.5 || nu == 1.5 || nu == 2.5 ? Kind::closed : Kind::general, nu, 2 * nu / (length * length)};
  }

  /// f(the kind as a constant), so that loops inside f do not branch.
  template <class F> void with_kind(F f) const {
    if (kind == Kind::gaussian) f(std::integral_constant<Kind, Kind::gaussian>{});
    if (kind == Kind::closed) f(std::integral_constant<Kind, Kind::closed>{});
    if (kind == Kind::general) f(std::integral_constant<Kind, Kind::general>{});
  }

  template <Kind known, class R> STARLA_HD R at(R squared_distance) const {
    const R t = squared_distance * static_cast<R>(rate);
    if constexpr (known == Kind::gaussian) {
      return decay(t);
    } else if constexpr (known == Kind::closed) {
      const R s = std::sqrt(t < R(1e6) ? t : R(1e6));
      return (1 + s * ((nu > 1 ? R(1) : R(0)) + s * (nu > 2 ? R(1) / 3 : R(0)))) * decay(s);
    } else {
      return static_cast<R>(mixture(t));
    }
  }

 private:
  /// The mean of exp(−t/4g) over the gamma distribution of g, by the trapezoid rule in log g.
  STARLA_HD double mixture(double t) const {
    if (t == 0) return 1;
    const double step = 0.2 / std::sqrt(1 + nu / 4);
    const double lowest = std::fmax(std::log(t / 160), std::log(nu) - 1 - 40 / nu);
    const double normaliser = std::lgamma(nu);
    double sum = 0;
    for (auto k = static_cast<int>(std::log(45 + 3 * nu) / step); k * step > lowest; --k) {
      const double g = std::exp(k * step);
      sum += std::exp(nu * k * step - g - t / (4 * g) - normaliser);
    }
    return sum * step;
  }
};

}  // namespace starla::core
