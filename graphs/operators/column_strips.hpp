#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

/// An operator works on Vectors, so the columns of a matrix pass through it in strips that fit the budgets.
struct ColumnStrips {
  Index width, block_rows;

  /// Calls f(from, to) for each strip, where `from` holds those columns of X, and `to` is then copied into Y.
  template <class T, class F> void map(const Matrix<T>& x, const Matrix<T>& y, F f) const {
    for (const Range columns : cuts(x.cols(), width, width)) {
      const Vectors<T> from({x.rows(), columns.size()}, block_rows);
      const Vectors<T> to({y.rows(), columns.size()}, block_rows);
      copy(x, from, columns.begin);
      f(from, to);
      copy(to, y, columns.begin);
    }
  }
};

/// The strips for a product or a solve with so many columns.
template <class T> ColumnStrips strips_for_product(const Operator<T>& a, Index columns);
template <class T> ColumnStrips strips_for_solve(const Operator<T>& a, Index columns);

}  // namespace starla::core
