#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// Y := the conjugate of X. The two may be the same block.
template <class T> struct Lacgv {
  static constexpr auto name = "conjugate";
  static Cost cost(Shape, Shape) { return {}; }
  void cpu(In<T> x, InOut<T> y) const { for_each_entry(Cpu{}, y.shape(), *this, x, y); }
  void cuda(Gpu& gpu, In<T> x, InOut<T> y) const;

  STARLA_HD void operator()(Index i, Index j, In<T> x, View<T> y) const { y(i, j) = conj(x(i, j)); }
};

}  // namespace starla::core
