#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"

namespace starla::core {

/// The column `dots` := the diagonal of Xᴴ·Y, in FP64.
template <class T> struct ColumnDots {
  static constexpr auto name = "column_dots";
  static Cost cost(Shape x, Shape, Shape) { return arithmetic_cost<Wide<T>>(volume(x.rows, x.cols), 2); }
  void cpu(In<T> x, In<T> y, Out<Wide<T>> dots) const {
    for (Index j = 0; j < x.cols; ++j) {
      Wide<T> sums[2] = {};
      for (Index i = 0; i + 1 < x.rows; i += 2) {
        for (int k = 0; k < 2; ++k) sums[k] += term(x, y, i + k, j);
      }
      dots(j) = sums[0] + sums[1] + (x.rows % 2 == 1 ? term(x, y, x.rows - 1, j) : 0);
    }
  }
  void cuda(Gpu& gpu, In<T> x, In<T> y, Out<Wide<T>> dots) const;

  STARLA_HD static Wide<T> term(In<T> x, In<T> y, Index i, Index j) { return conj(widen(x(i, j))) * widen(y(i, j)); }
};

}  // namespace starla::core
