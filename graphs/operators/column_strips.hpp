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

template <class T> ColumnStrips strips_for_product(const Operator<T>& a, Index columns) {
  const Index width = strip_width(a, 512);
  return {width, block_rows_for(a, std::min(columns, width))};
}

/// Short vectors go in wider strips.
template <class T> ColumnStrips strips_for_solve(const Operator<T>& a, Index columns) {
  constexpr Index usual_width = 2048;
  const Index most = std::max(usual_width, (Index{1} << 22) / std::max<Index>(a.rows(), 1));
  const Index width = strip_width(a, std::min(columns, most));
  return {width, block_rows_for(a, std::min(width, usual_width))};
}

}  // namespace starla::core
