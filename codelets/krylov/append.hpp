#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/krylov/gram_schmidt.hpp"

namespace starla::core {

/// The last Gram-Schmidt pass over some rows, given the sums of both projections over all rows.
template <class T> struct Append {
  using Sums = In<Wide<T>>;
  static constexpr auto name = "append";
  static Cost cost(Shape basis, Shape, Shape, Shape, Shape) {
    return arithmetic_cost<T>(volume(basis.rows, basis.cols));
  }
  void cpu(InOut<T> basis, InOut<T> w, Sums first, Sums second, Out<Wide<T>> column) const {
    append<T>(Cpu{}, basis, w, first, second, column);
  }
  void cuda(Gpu& gpu, InOut<T> basis, InOut<T> w, Sums first, Sums second, Out<Wide<T>> column) const {
    append<T>(gpu, basis, w, first, second, column);
  }
};

}  // namespace starla::core
