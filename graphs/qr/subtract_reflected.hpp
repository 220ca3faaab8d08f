#pragma once

#include "codelets/blas/gemm.hpp"
#include "tasks/room.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

/// op(X) −= V·W, for rows of V that begin at row `top` of a block of reflectors.
///
/// The rows of V's triangle have few entries, and so need the slower of the two ways to split an FP32 product. A task
/// of their own spares the other rows that.
template <class T>
void subtract_reflected(Priority priority, Op op, const Tile<T>& v, Index top, const Tile<T>& w, const Tile<T>& x) {
  const auto [height, width] = v.shape();
  const Index head = width - top;
  const bool may_split = std::is_same_v<Real<T>, float> && !is_16_bit<T> && has_full_gpus() && width >= 256;
  const auto subtract = [&](Index first, Index count) {
    const Tile<T> rows = v.row_range(first, count);
    const Gemm<T> product{{.op_a = op, .op_b = op, .alpha = -1}};
    if (op == Op::none) return submit(priority, product, rows, w, x.row_range(first, count));
    submit(priority, product, w, rows, x.block({0, first}, {x.shape().rows, count}));
  };
  if (!may_split || head <= 0 || height < 3 * head) return subtract(0, height);
  subtract(0, head);
  subtract(head, height - head);
}

}  // namespace starla::core
