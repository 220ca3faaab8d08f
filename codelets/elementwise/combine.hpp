#pragma once

#include "codelets/elementwise/add.hpp"

namespace starla::core {

/// C := β·C + α·(the first `count` of four FP64 parts), added in their order. With β = 0, C is not read.
template <class T> struct Combine {
  static constexpr int most = 4;
  int count;
  Blend blend;

  using Part = In<Wide<T>>;
  static constexpr auto name = "combine";
  static Cost cost(Shape, Shape, Shape, Shape, Shape) { return {}; }
  void cpu(Part p0, Part p1, Part p2, Part p3, InOut<T> c) const {
    for_each_entry(Cpu{}, c.shape(), *this, p0, p1, p2, p3, c);
  }
  void cuda(Gpu& gpu, Part p0, Part p1, Part p2, Part p3, InOut<T> c) const;

  STARLA_HD void operator()(Index i, Index j, Part p0, Part p1, Part p2, Part p3, View<T> c) const {
    Wide<T> sum = p0(i, j);
    if (count > 1) sum += p1(i, j);
    if (count > 2) sum += p2(i, j);
    if (count > 3) sum += p3(i, j);
    blend.store(sum, c(i, j));
  }
};

}  // namespace starla::core
