#pragma once

#include "codelets/elementwise/add.hpp"

namespace starla::core {

/// Y := β·Y + α·(A − shift·I)·X, for a block A in compressed rows.
///
/// `pattern` has the starts of the rows and their end, then the columns of the entries and, unless all
/// rows are stored, the numbers of those that are. Rows that are not stored keep their Y.
template <class T> struct SparseProduct {
  int stored_rows, entries;
  Blend blend;
  double shift = 0;

  static constexpr auto name = "sparse_product";
  Cost cost(Shape, Shape, Shape x, Shape) const { return arithmetic_cost<T>(8 * volume(entries, x.cols)); }
  void cpu(In<int> pattern, In<T> values, In<T> x, InOut<T> y) const {
    const SparseProduct own = *this;  // Y cannot alias a copy
    const int* columns = columns_in(pattern);
    for (Index j = 0; j < y.cols; ++j) {
      const T* column = &x(0, j);
      for (int row = 0; row < stored_rows; ++row) {
        T sum = 0;
        for (int k = pattern(row); k < pattern(row + 1); ++k) sum += values(k) * column[columns[k]];
        own.finish(pattern, row, j, sum, x, y);
      }
    }
  }
  void cuda(Gpu& gpu, In<int> pattern, In<T> values, In<T> x, InOut<T> y) const;

  STARLA_HD const int* columns_in(In<int> pattern) const { return pattern.data + stored_rows + 1; }
  STARLA_HD void finish(In<int> pattern, int row, Index j, T sum, In<T> x, View<T> y) const {
    if (stored_rows < y.rows) row = columns_in(pattern)[entries + row];
    blend.store(shift == 0 ? sum : sum - x(row, j) * static_cast<Real<T>>(shift), y(row, j));
  }
};

}  // namespace starla::core
