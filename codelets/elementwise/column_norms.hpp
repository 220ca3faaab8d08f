#pragma once

#include "codelets/elementwise/norms.hpp"

namespace starla::core {

/// Adds the squares in each column of op(A) to its entry of `sums`.
template <class T> struct ColumnSquares {
  Op op;
  bool starts;  ///< the sums are not read

  static constexpr auto name = "column_squares";
  static Cost cost(Shape a, Shape) { return arithmetic_cost<double>(2 * volume(a.rows, a.cols), 2); }
  void cpu(In<T> a, InOut<SquareSum> sums) const {
    if (op == Op::adjoint) return reduce_rows<SquareSum>(Cpu{}, a.shape(), *this, a, sums);
    for (Index j = 0; j < a.cols; ++j) {
      Norms column;
      add_norms<T>(Cpu{}, a.col_range(j, 1), {}, column);
      finish(column.squares, j, a, sums);
    }
  }
  void cuda(Gpu& gpu, In<T> a, InOut<SquareSum> sums) const;

  STARLA_HD void add(SquareSum& sum, Index i, Index j, In<T> a, View<SquareSum> /*sums*/) const {
    sum.add(widen(a(i, j)));
  }
  STARLA_HD void finish(SquareSum sum, Index k, In<T> /*a*/, View<SquareSum> sums) const {
    sums(k) = starts ? sum : sum += sums(k);
  }
};

}  // namespace starla::core
