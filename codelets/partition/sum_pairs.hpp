#pragma once

#include "codelets/partition/adjacency.hpp"
#include "codelets/partition/parallel.hpp"

namespace starla::core {

/// Each row of `to` := the sum of the rows of its pair, for `mates` as NumberPairs leaves them.
struct SumPairs {
  static constexpr auto name = "sum_pairs";
  static Cost cost(Shape, Shape from, Shape) { return passes_over(from, 1); }
  void cpu(In<int> mates, In<double> from, Out<double> to) const;
  void cuda(Gpu& gpu, In<int> mates, In<double> from, Out<double> to) const;

  template <class Device> static void run(Device& device, In<int> mates, In<double> from, View<double> to) {
    for_each_index(device, to.rows, [=] STARLA_HD(int i) {
      const int v = mates(i, 1);
      for (Index j = 0; j < to.cols; ++j) to(i, j) = from(v, j) + (mates(v) == v ? 0 : from(mates(v), j));
    });
  }
};

}  // namespace starla::core
