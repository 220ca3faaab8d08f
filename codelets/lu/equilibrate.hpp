#pragma once

#include "codelets/lu/getrf.hpp"

namespace starla::core {

/// Brings the largest entry of each column into [1, 2) by a power of two, which goes to `scales`. That changes no
/// pivot.
template <class T> struct EquilibrateColumns {
  static constexpr auto name = "equilibrate";
  static Cost cost(Shape a, Shape, Shape) { return arithmetic_cost<T>(2 * volume(a.rows, a.cols), 3); }
  void cpu(InOut<T> a, Out<T> scales, Out<LuStatistics> statistics) const;
  void cuda(Gpu& gpu, InOut<T> a, Out<T> scales, Out<LuStatistics> statistics) const;

  STARLA_HD static Real<T> scale_for(Real<T> largest) {
    constexpr int most = std::numeric_limits<Real<T>>::max_exponent - 2;
    return largest > 0 ? std::ldexp(Real<T>(1), -std::clamp(std::ilogb(largest), -most, int{most})) : 1;
  }
  STARLA_HD static Real<T> magnitude(T scaled) { return is_complex<T> ? std::sqrt(abs_squared(scaled)) : abs1(scaled); }
  STARLA_HD void operator()(LuStatistics& sum, Index j, Index, In<T> scales, const double* column_sums) const {
    sum += {.log_determinant = -std::log(static_cast<double>(real(scales(j)))), .one_norm = column_sums[j]};
  }
};

/// Takes the factors of D·A·C to those of A. `d` has all of D in the order of the pivots, and `c` the block's share of
/// C.
template <class T> struct UnscaleFactors {
  Position origin;
  bool has_row_scales;

  static constexpr auto name = "unscale_factors";
  static Cost cost(Shape, Shape, Shape a) { return arithmetic_cost<T>(volume(a.rows, a.cols)); }
  void cpu(In<T> d, In<T> c, InOut<T> a) const { for_each_entry(Cpu{}, a.shape(), *this, d, c, a); }
  void cuda(Gpu& gpu, In<T> d, In<T> c, InOut<T> a) const;

  STARLA_HD void operator()(Index i, Index j, In<T> d, In<T> c, View<T> a) const {
    const Position at = origin + Position{i, j};
    if (has_row_scales) {
      const int exponent =
          (at.row > at.col ? std::ilogb(real(d(at.col))) : -std::ilogb(real(c(j)))) - std::ilogb(real(d(at.row)));
      a(i, j) = convert<T>(Complex<Real<T>>(std::ldexp(real(a(i, j)), exponent), std::ldexp(imag(a(i, j)), exponent)));
    } else if (at.row <= at.col) {
      a(i, j) = a(i, j) / real(c(j));
    }
  }
};

}  // namespace starla::core
