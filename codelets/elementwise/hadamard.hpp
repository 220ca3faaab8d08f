#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// Y := X ∘ Y, entry by entry.
template <class T> struct Hadamard {
  static constexpr auto name = "hadamard";
  static Cost cost(Shape x, Shape) { return arithmetic_cost<T>(volume(x.rows, x.cols)); }
  void cpu(In<T> x, InOut<T> y) const { for_each_entry(Cpu{}, y.shape(), *this, x, y); }
  void cuda(Gpu& gpu, In<T> x, InOut<T> y) const;

  STARLA_HD void operator()(Index i, Index j, In<T> x, View<T> y) const { y(i, j) = x(i, j) * y(i, j); }
};

}  // namespace starla::core
