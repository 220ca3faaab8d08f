#pragma once

#include "codelets/backend/triangular.hpp"
#include "codelets/base/cost.hpp"

namespace starla::core {

/// A triangle of C += α·op(A)·op(A)ᴴ.
template <class T> struct Herk {
  Uplo uplo;
  Op op;
  double alpha;
  bool is_urgent = false;

  static constexpr auto name = "herk";
  static Cost cost(Shape a, Shape c) { return arithmetic_cost<T>(volume(a.rows, a.cols, c.rows) / 2); }
  void cpu(In<T> a, InOut<T> c) const { herk<T>(Cpu{}, uplo, op, alpha, a, c); }
  void cuda(Gpu& gpu, In<T> a, InOut<T> c) const {
    std::optional<Gpu::Urgent> urgent;
    if (is_urgent) urgent.emplace(gpu);
    herk<T>(gpu, uplo, op, alpha, a, c);
  }
  void opencl(Opencl& device, In<T> a, InOut<T> c) const { herk<T>(device, uplo, op, alpha, a, c); }
};

}  // namespace starla::core
