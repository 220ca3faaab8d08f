#pragma once

#include "codelets/backend/triangular.hpp"
#include "codelets/base/cost.hpp"

namespace starla::core {

/// B := α·op(L)·B.
template <class T> struct Trmm {
  Op op;
  double alpha;
  Math math;

  static constexpr auto name = "trmm";
  static Cost cost(Shape l, Shape b) {
    return arithmetic_cost<T>(volume(l.rows, b.rows, b.cols) / 2, static_cast<double>(ceil_div(l.rows, 64)));
  }
  void cpu(In<T> l, InOut<T> b) const { trmm<T>(Cpu{}, op, alpha, math, l, b); }
  void cuda(Gpu& gpu, In<T> l, InOut<T> b) const { trmm<T>(gpu, op, alpha, math, l, b); }
};

}  // namespace starla::core
