#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"
#include "codelets/base/view.hpp"

namespace starla::core {

/// sum := Aᴴ·B in FP64, for A and B much taller than wide. The order of the additions is fixed.
template <class T> struct TallProduct {
  static constexpr auto name = "tall_product";
  static Cost cost(Shape a, Shape b, Shape) { return arithmetic_cost<T>(volume(a.rows, a.cols, b.cols), 2); }
  void cpu(In<T> a, In<T> b, Out<Wide<T>> sum) const;
  void cuda(Gpu& gpu, In<T> a, In<T> b, Out<Wide<T>> sum) const;
};

}  // namespace starla::core
