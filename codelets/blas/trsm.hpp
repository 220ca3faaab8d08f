#pragma once

#include "codelets/backend/triangular.hpp"
#include "codelets/base/cost.hpp"

namespace starla::core {

/// B := op(L)⁻¹·B or B·op(L)⁻¹.
template <class T> struct Trsm {
  Side side;
  Op op;
  Math math;

  static constexpr auto name = "trsm";
  static Cost cost(Shape l, Shape b) {
    return arithmetic_cost<T>(volume(l.rows, b.rows, b.cols) / 2, static_cast<double>(ceil_div(l.rows, 32)));
  }
  void cpu(In<T> l, InOut<T> b) const { trsm<T>(Cpu{}, side, op, math, l, b); }
  void cuda(Gpu& gpu, In<T> l, InOut<T> b) const {
    const Gpu::Urgent urgent(gpu);
    trsm<T>(gpu, side, op, math, l, b);
  }
};

}  // namespace starla::core
