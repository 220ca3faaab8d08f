#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// Fills a tile of op(A), where A has `column` below its diagonal and the conjugate above.
template <class T> struct ToeplitzTile {
  Op op;
  Position origin;

  static constexpr auto name = "toeplitz_tile";
  static Cost cost(Shape, Shape) { return {}; }
  void cpu(In<T> column, Out<T> a) const { for_each_entry(Cpu{}, a.shape(), *this, column, a); }
  void cuda(Gpu& gpu, In<T> column, Out<T> a) const;

  STARLA_HD void operator()(Index i, Index j, In<T> column, View<T> a) const {
    const Index depth = origin.row + i - origin.col - j;
    a(i, j) = depth > 0 || (depth == 0 && op == Op::none) ? column(depth) : conj(column(-depth));
  }
};

}  // namespace starla::core
