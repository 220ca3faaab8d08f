#pragma once

#include "codelets/backend/blas.hpp"
#include "codelets/base/cost.hpp"

namespace starla::core {

/// C := β·C + α·op(A)·op(B).
template <class T, class C = T> struct Gemm {
  Product product;

  static constexpr auto name = "gemm";
  Cost cost(Shape a, Shape, Shape c) const {
    return arithmetic_cost<T>(volume(c.rows, c.cols, a.under(product.op_a).cols));
  }
  void cpu(In<T> a, In<T> b, InOut<C> c) const { gemm<T, C>(Cpu{}, product, a, b, c); }
  void cuda(Gpu& gpu, In<T> a, In<T> b, InOut<C> c) const { gemm<T, C>(gpu, product, a, b, c); }
  void opencl(Opencl& device, In<T> a, In<T> b, InOut<C> c) const { gemm<T, C>(device, product, a, b, c); }
};

}  // namespace starla::core
