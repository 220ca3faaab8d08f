#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"

namespace starla::core {

/// Singular values of a bidiagonal of norm under 1, given as by ToSquares, from the `first` largest on.
///
/// It searches among the bit patterns of σ², so that small values get the same relative accuracy as large
/// ones. Those under 2⁻⁴⁰⁰ come out as 0.
struct Bisect {
  Index first;
  int bits;  ///< of the significand, to resolve

  static constexpr auto name = "bisect";
  Cost cost(Shape squares, Shape values) const {
    return arithmetic_cost<double>(16 * volume(squares.rows, values.rows, bits + 10),
                                   static_cast<double>(squares.rows) / 8);
  }
  void cpu(In<double> squares, Out<double> values) const;
  void cuda(Gpu& gpu, In<double> squares, Out<double> values) const;

  static constexpr Index lowest = Index{1023 - 800} << 52, highest = Index{1023} << 52;
  STARLA_HD Index resolution() const { return Index{1} << (53 - bits); }
  STARLA_HD static double value_between(Index low, Index high) {
    return low == lowest ? 0 : std::sqrt(bits_as<double>(low + (high - low) / 2));
  }

  /// One row of the stationary qd transform of BᴴB − shift·I. The negative pivots count the σ² below the shift.
  template <class Count>
  STARLA_HD static void eliminate(double diagonal, double next, double shift, double& t, Count& below) {
    constexpr double tiny = 0x1p-900;
    const double pivot = std::fabs(diagonal + t) < tiny ? -tiny : diagonal + t;
    below += pivot < 0 ? 1 : 0;
    t = t / pivot * next - shift;
  }
};

}  // namespace starla::core
