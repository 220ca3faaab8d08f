// Bisection on Sturm counts. It searches among bit patterns, so that small values get the same relative accuracy as
// large ones. Those under 2⁻⁴⁰⁰ come out as 0.
#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"

namespace starla::core {

/// The singular values of a bidiagonal, given as by ToSquares, from the largest down.
struct SingularValueCount {
  static constexpr Index lowest = Index{1023 - 800} << 52, highest = Index{1023} << 52;

  STARLA_HD static double shift(Index key) { return bits_as<double>(key); }
  /// The values that are not above the k-th.
  STARLA_HD static Index rank(Index k, Index order) { return order - k; }
  STARLA_HD static double value_between(Index low, Index high) {
    return low == lowest ? 0 : std::sqrt(shift(low + (high - low) / 2));
  }
  /// Of the stationary qd transform of BᴴB − shift·I.
  STARLA_HD static double numerator(double t) { return t; }
};

/// The eigenvalues of a symmetric tridiagonal, from the least up. Row j has T(j, j) and T(j − 1, j)².
struct EigenvalueCount {
  static constexpr Index highest = Index{400} << 52, lowest = -highest;

  STARLA_HD static double shift(Index key) {
    const auto size = bits_as<double>((key < 0 ? -key : key) + (Index{1023 - 400} << 52));
    return key == 0 ? 0 : (key < 0 ? -size : size);
  }
  STARLA_HD static Index rank(Index k, Index) { return k + 1; }
  STARLA_HD static double value_between(Index low, Index high) {
    return low <= 0 && high >= 0 ? 0 : shift(high - (high - low) / 2);
  }
  /// Of the LDLᵀ of T − shift·I.
  STARLA_HD static double numerator(double) { return -1; }
};

/// The values from the `first` on, of a matrix whose norm is under 1.
template <class Count> struct Bisect {
  Index first;
  int bits;  ///< of the significand, to resolve

  static constexpr auto name = "bisect";
  Cost cost(Shape entries, Shape values) const {
    return arithmetic_cost<double>(16 * volume(entries.rows, values.rows, bits + 10),
                                   static_cast<double>(entries.rows) / 8);
  }
  void cpu(In<double> entries, Out<double> values) const;
  void cuda(Gpu& gpu, In<double> entries, Out<double> values) const;

  STARLA_HD Index resolution() const { return Index{1} << (53 - bits); }

  /// One row of the factorisation. The negative pivots count the values that are not above the shift.
  template <class Number>
  STARLA_HD static void eliminate(double diagonal, double next, double shift, double& t, Number& below) {
    constexpr double tiny = 0x1p-900;
    const double pivot = std::fabs(diagonal + t) < tiny ? -tiny : diagonal + t;
    below += pivot < 0 ? 1 : 0;
#ifdef __CUDA_ARCH__
    // A division would also test for the ends of the range, which the pivot stays away from.
    double rough = 0;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(pivot));
    const double error = fma(-pivot, rough, 1.0);
    t = Count::numerator(t) * next * fma(rough, fma(error, error, error), rough) - shift;
#else
    t = Count::numerator(t) / pivot * next - shift;
#endif
  }
};

}  // namespace starla::core
