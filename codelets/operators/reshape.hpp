#pragma once

#include "codelets/elementwise/add.hpp"

namespace starla::core {

/// Takes a vector as a matrix with `inner` rows. Unfolded, the columns or the rows of all vectors stand side by side.
/// It goes from the vectors to their unfolding, or with `folds` the other way, and blends into its target.
template <class T> struct Reshape {
  Index inner;
  bool by_rows, folds;
  Blend blend = {};

  static constexpr auto name = "refold";
  static Cost cost(Shape from, Shape) { return arithmetic_cost<T>(10 * volume(from.rows, from.cols)); }
  void cpu(In<T> from, InOut<T> to) const { for_each_entry(Cpu{}, folds ? from.shape() : to.shape(), *this, from, to); }
  void cuda(Gpu& gpu, In<T> from, InOut<T> to) const;

  /// For an entry of the unfolding.
  STARLA_HD void operator()(Index i, Index j, In<T> from, View<T> to) const {
    const Index lines = by_rows ? inner : (folds ? to.rows : from.rows) / inner;
    const Index row = by_rows ? i * inner + j % lines : j % lines * inner + i;
    if (folds)
      blend.store(from(i, j), to(row, j / lines));
    else
      blend.store(from(row, j / lines), to(i, j));
  }
};

}  // namespace starla::core
