#pragma once

#include <algorithm>

#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"
#include "codelets/batched/stack.hpp"

namespace starla::core::batched {

/// A = Q·R by Householder reflectors, with a real diagonal in R. Q is not wanted, or thin, or square, and R has as many
/// rows as Q has columns, or as a thin one would. A member is hard only if R overflows.
template <class T> struct Qr {
  Shape shape;
  Index q_cols;

  static constexpr auto name = "qr";
  Cost cost() const {
    const Index order = std::min(shape.rows, shape.cols);
    return arithmetic_cost<T>(2 * volume(shape.rows + 8, shape.cols + q_cols + 8, order),
                              8 + static_cast<double>(order) / 5);
  }
  Index scratch_bytes(const GpuProperties& gpu, Index count) const;
  void cpu(Verdict* verdicts, Stack<const T> a, Stack<T> q, Stack<T> r) const;
  void cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<T> q, Stack<T> r) const;
};

}  // namespace starla::core::batched
