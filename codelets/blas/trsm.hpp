#pragma once

#include "codelets/backend/triangular.hpp"
#include "codelets/base/cost.hpp"

namespace starla::core {

/// B := op(A)⁻¹·B or B·op(A)⁻¹.
template <class T> struct Trsm {
  Side side;
  Triangle triangle;
  bool is_rough = false;  ///< for a few vectors on the left, which may lose digits

  static constexpr auto name = "trsm";
  static Cost cost(Shape a, Shape b) {
    return arithmetic_cost<T>(volume(a.rows, b.rows, b.cols) / 2, static_cast<double>(ceil_div(a.rows, 32)));
  }
  void cpu(In<T> a, InOut<T> b) const { trsm<T>(Cpu{}, side, triangle, a, b); }
  void cuda(Gpu& gpu, In<T> a, InOut<T> b) const {
    const Gpu::Urgent urgent(gpu);
    if (!is_rough || b.cols > 4) return trsm<T>(gpu, side, triangle, a, b);
    for (Index j = 0; j < b.cols; ++j) rough_trsv<T>(gpu, triangle, a, b.col_range(j, 1));
  }
  void opencl(Opencl& device, In<T> a, InOut<T> b) const { trsm<T>(device, side, triangle, a, b); }
};

}  // namespace starla::core
