#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// Column j of `to` := column picks(j, 0) of `from`, times picks(j, 1).
template <class T> struct PickColumns {
  static constexpr auto name = "pick_columns";
  static Cost cost(Shape, Shape, Shape) { return {}; }
  void cpu(In<double> picks, In<T> from, Out<T> to) const { for_each_entry(Cpu{}, to.shape(), *this, picks, from, to); }
  void cuda(Gpu& gpu, In<double> picks, In<T> from, Out<T> to) const;

  STARLA_HD void operator()(Index i, Index j, In<double> picks, In<T> from, View<T> to) const {
    to(i, j) = from(i, static_cast<Index>(picks(j, 0))) * static_cast<Real<T>>(picks(j, 1));
  }
};

}  // namespace starla::core
