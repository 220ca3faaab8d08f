#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// x = phase·length. The length takes the sign of the real part, so a real x has the phase 1.
template <class T> struct Polar {
  STARLA_HD explicit Polar(T x) : length(real(x)) {
    if (imag(x) == 0) return;
    const Real<T> size = std::fmax(std::fabs(real(x)), std::fabs(imag(x)));
    const T scaled = x / size;
    const Real<T> root = std::copysign(std::sqrt(abs_squared(scaled)), real(x));
    phase = scaled / root;
    length = root * size;
  }

  T phase = 1;
  Real<T> length;
};

/// Divides each row of an upper trapezoid by the phase of its diagonal entry, and keeps those in a column.
template <class T> struct RealDiagonal {
  static constexpr auto name = "real_diagonal";
  static Cost cost(Shape, Shape) { return {}; }
  void cpu(InOut<T> r, Out<T> phases) const { for_each_entry(Cpu{}, phases.shape(), *this, r, phases); }
  void cuda(Gpu& gpu, InOut<T> r, Out<T> phases) const;

  STARLA_HD void operator()(Index i, Index, View<T> r, View<T> phases) const {
    const Polar<T> pivot(r(i, i));
    phases(i) = pivot.phase;
    if (imag(r(i, i)) == 0) return;
    r(i, i) = pivot.length;
    for (Index j = i + 1; j < r.cols; ++j) r(i, j) = r(i, j) * conj(pivot.phase);
  }
};

}  // namespace starla::core
