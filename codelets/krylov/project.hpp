#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/krylov/gram_schmidt.hpp"

namespace starla::core {

/// A Gram-Schmidt pass over some rows, against all columns of `basis` but the last. It first subtracts the
/// projection that the `earlier` sums describe, if asked to.
template <class T> struct Project {
  bool subtracts;

  static constexpr auto name = "project";
  static Cost cost(Shape basis, Shape, Shape, Shape) {
    return arithmetic_cost<T>(2 * volume(basis.rows, basis.cols), 2);
  }
  void cpu(In<T> basis, InOut<T> w, In<Wide<T>> earlier, Out<Wide<T>> sums) const {
    run(Cpu{}, basis, w, earlier, sums);
  }
  void cuda(Gpu& gpu, In<T> basis, InOut<T> w, In<Wide<T>> earlier, Out<Wide<T>> sums) const {
    run(gpu, basis, w, earlier, sums);
  }

  template <class Device>
  void run(Device&& device, In<T> basis, View<T> w, In<Wide<T>> earlier, View<Wide<T>> sums) const {
    project<T>(device, basis.col_range(0, basis.cols - 1), w, earlier.row_range(0, subtracts ? 1 : 0), sums);
  }
};

}  // namespace starla::core
