#pragma once

#include "codelets/elementwise/add.hpp"

namespace starla::core {

/// Y := β·Y + α·op(D)·X or α·X·op(D), for the diagonal D that a column holds. X and Y may be the same block.
template <class T> struct Scale {
  Side side;
  Op op = Op::none;
  Blend blend = {};

  static constexpr auto name = "scale";
  static Cost cost(Shape, Shape x, Shape) { return arithmetic_cost<T>(volume(x.rows, x.cols)); }
  void cpu(In<T> d, In<T> x, InOut<T> y) const { for_each_entry(Cpu{}, y.shape(), *this, d, x, y); }
  void cuda(Gpu& gpu, In<T> d, In<T> x, InOut<T> y) const;

  STARLA_HD void operator()(Index i, Index j, In<T> d, In<T> x, View<T> y) const {
    const T factor = d(side == Side::left ? i : j);
    blend.store(x(i, j) * (op == Op::none ? factor : conj(factor)), y(i, j));
  }
};

}  // namespace starla::core
