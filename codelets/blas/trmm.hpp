#pragma once

#include "codelets/backend/triangular.hpp"
#include "codelets/base/cost.hpp"

namespace starla::core {

/// B := α·op(A)·B or α·B·op(A).
template <class T> struct Trmm {
  Side side;
  Triangle triangle;
  double alpha;

  static constexpr auto name = "trmm";
  static Cost cost(Shape a, Shape b) {
    return arithmetic_cost<T>(volume(a.rows, b.rows, b.cols) / 2, static_cast<double>(ceil_div(a.rows, 64)));
  }
  void cpu(In<T> a, InOut<T> b) const { trmm<T>(Cpu{}, side, triangle, alpha, a, b); }
  void cuda(Gpu& gpu, In<T> a, InOut<T> b) const { trmm<T>(gpu, side, triangle, alpha, a, b); }
  void opencl(Opencl& device, In<T> a, InOut<T> b) const { trmm<T>(device, side, triangle, alpha, a, b); }
};

}  // namespace starla::core
