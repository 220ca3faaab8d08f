#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// Column j of `to` := column picks(j, 0) of `from`, times picks(j, 1), if `from` has that column.
template <class T> struct PickColumns {
  Index first = 0;  ///< the number of its first one

  static constexpr auto name = "pick_columns";
  static Cost cost(Shape, Shape, Shape) { return {}; }
  void cpu(In<double> picks, In<T> from, InOut<T> to) const {
    for_each_entry(Cpu{}, to.shape(), *this, picks, from, to);
  }
  void cuda(Gpu& gpu, In<double> picks, In<T> from, InOut<T> to) const;

  STARLA_HD void operator()(Index i, Index j, In<double> picks, In<T> from, View<T> to) const {
    const Index column = static_cast<Index>(picks(j, 0)) - first;
    if (column >= 0 && column < from.cols) to(i, j) = from(i, column) * static_cast<Real<T>>(picks(j, 1));
  }
};

}  // namespace starla::core
