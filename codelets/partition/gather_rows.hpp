#pragma once

#include "codelets/partition/adjacency.hpp"
#include "codelets/partition/parallel.hpp"

namespace starla::core {

/// Row i of `to` := row sources(i) of `from`.
template <class T> struct GatherRows {
  static constexpr auto name = "gather_rows";
  static Cost cost(Shape, Shape, Shape to) { return passes_over(to, 1); }
  void cpu(In<int> sources, In<T> from, Out<T> to) const;
  void cuda(Gpu& gpu, In<int> sources, In<T> from, Out<T> to) const;

  template <class Device> static void run(Device& device, In<int> sources, In<T> from, View<T> to) {
    for_each_index(device, to.rows, [=] STARLA_HD(int i) {
      for (Index j = 0; j < to.cols; ++j) to(i, j) = from(sources(i), j);
    });
  }
};

}  // namespace starla::core
