#pragma once

#include <vector>

#include "codelets/backend/blas.hpp"
#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// Y += op(scale·part of A)·X in FP64, for the few columns X with which results are checked.
template <class T> struct Probe {
  Op op;
  Part part;
  double scale;

  static constexpr auto name = "probe";
  static Cost cost(Shape a, Shape x, Shape) { return arithmetic_cost<Wide<T>>(volume(a.rows, a.cols, x.cols)); }
  void cpu(In<T> a, In<Wide<T>> x, InOut<Wide<T>> y) const {
    std::vector<Wide<T>> buffer(a.rows * 32);
    run(Cpu{}, {buffer.data(), a.rows, 32, a.rows}, a, x, y);
  }
  void cuda(Gpu& gpu, In<T> a, In<Wide<T>> x, InOut<Wide<T>> y) const;

  /// Widens as many columns at a time as `buffer` has.
  template <class Device>
  void run(Device&& device, View<Wide<T>> buffer, In<T> a, In<Wide<T>> x, View<Wide<T>> y) const {
    for (Index left = 0; left < a.cols; left += buffer.cols) {
      const View<Wide<T>> wide = buffer.col_range(0, std::min(buffer.cols, a.cols - left));
      for_each_entry(device, wide.shape(), *this, a, left, wide);
      if (op == Op::none)
        gemm<Wide<T>>(device, {}, wide, x.row_range(left, wide.cols), y);
      else
        gemm<Wide<T>>(device, {.op_a = op}, wide, x, y.row_range(left, wide.cols));
    }
  }
  STARLA_HD void operator()(Index i, Index j, In<T> a, Index left, View<Wide<T>> wide) const {
    wide(i, j) = widen(entry_of(a, part, i, left + j)) * scale;
  }
};

}  // namespace starla::core
