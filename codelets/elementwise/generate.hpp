#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"
#include "codelets/elementwise/formula.hpp"

namespace starla::core {

/// Fills a tile from a formula.
template <class T> struct Generate {
  Formula formula;
  Position origin;

  static constexpr auto name = "generate";
  static Cost cost(Shape a) { return arithmetic_cost<double>(200 * volume(a.rows, a.cols)); }
  void cpu(Out<T> a) const { for_each_entry(Cpu{}, a.shape(), *this, a); }
  void cuda(Gpu& gpu, Out<T> a) const;

  STARLA_HD void operator()(Index i, Index j, View<T> a) const {
    a(i, j) = convert<T>(formula.entry<is_complex<T>>(origin.row + i, origin.col + j));
  }
};

}  // namespace starla::core
