#pragma once

#include <algorithm>

#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"
#include "codelets/base/stack.hpp"

namespace starla::core {

/// The thin QR of each small matrix in a stack, which is left undefined. `info` has an entry for each, which is 0
/// unless a column is too long or too short to be factored without scaling.
template <class T> struct StackedQr {
  Stack a, q, r;

  explicit StackedQr(Shape member)
      : a{member},
        q{{member.rows, std::min(member.rows, member.cols)}},
        r{{std::min(member.rows, member.cols), member.cols}} {}

  static constexpr auto name = "stacked_qr";
  Cost cost(Shape stack, Shape, Shape, Shape) const {
    return arithmetic_cost<T>(2 * volume(stack.rows, stack.cols, r.member.rows));
  }
  void cpu(InOut<T> all_a, Out<T> all_q, Out<T> all_r, Out<int> info) const;
  void cuda(Gpu& gpu, InOut<T> all_a, Out<T> all_q, Out<T> all_r, Out<int> info) const;
};

}  // namespace starla::core
