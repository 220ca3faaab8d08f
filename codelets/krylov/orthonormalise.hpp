#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/krylov/gram_schmidt.hpp"

namespace starla::core {

/// Makes w, and the last column of `basis`, orthonormal to the columns before. `column` gets w's coefficients.
template <class T> struct Orthonormalise {
  static constexpr auto name = "orthonormalise";
  static Cost cost(Shape basis, Shape, Shape) { return arithmetic_cost<T>(4 * volume(basis.rows, basis.cols), 3); }
  void cpu(InOut<T> basis, InOut<T> w, Out<Wide<T>> column) const { orthonormalise<T>(Cpu{}, basis, w, column); }
  void cuda(Gpu& gpu, InOut<T> basis, InOut<T> w, Out<Wide<T>> column) const {
    orthonormalise<T>(gpu, basis, w, column);
  }
};

}  // namespace starla::core
