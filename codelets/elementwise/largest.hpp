#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// Raises each of `sizes` to the largest real or imaginary magnitude in its row of op(A).
template <class T> struct Largest {
  Op op;

  struct Size {
    Real<T> value = 0;
    STARLA_HD Size& operator+=(Size other) { return *this = other.value > value ? other : *this; }
  };

  static constexpr auto name = "largest";
  static Cost cost(Shape a, Shape) { return arithmetic_cost<T>(volume(a.rows, a.cols)); }
  void cpu(In<T> a, InOut<T> sizes) const { reduce_rows<Size>(Cpu{}, a.shape().under(op), *this, a, sizes); }
  void cuda(Gpu& gpu, In<T> a, InOut<T> sizes) const;

  STARLA_HD void add(Size& size, Index i, Index j, In<T> a, View<T> /*sizes*/) const {
    const T entry = op == Op::none ? a(i, j) : a(j, i);
    size += {std::fmax(std::fabs(real(entry)), std::fabs(imag(entry)))};
  }
  STARLA_HD void finish(Size size, Index i, In<T> /*a*/, View<T> sizes) const {
    sizes(i) = std::fmax(size.value, real(sizes(i)));
  }
};

}  // namespace starla::core
