#pragma once

#include "codelets/partition/adjacency.hpp"
#include "codelets/partition/parallel.hpp"

namespace starla::core {

/// Numbers the pairs and singles in the order of their first vertices. `coarse` gets each vertex's number, and the
/// second column of `mates` each number's first vertex.
struct NumberPairs {
  static constexpr auto name = "number_pairs";
  static Cost cost(Shape mates, Shape, Shape) { return passes_over(mates, 4); }
  void cpu(InOut<int> mates, Out<int> coarse, Out<int> count) const;
  void cuda(Gpu& gpu, InOut<int> mates, Out<int> coarse, Out<int> count) const;

  template <class Device> static void run(Device& device, View<int> mates, View<int> coarse, View<int> count) {
    for_each_index(device, mates.rows, [=] STARLA_HD(int v) { coarse(v) = mates(v) >= v ? 1 : 0; });
    exclusive_sum(device, coarse);
    for_each_index(device, mates.rows, [=] STARLA_HD(int v) {
      const bool is_first = mates(v) >= v;
      if (v + 1 == mates.rows) count(0) = coarse(v) + (is_first ? 1 : 0);
      if (is_first)
        mates(coarse(v), 1) = v;
      else
        coarse(v) = coarse(mates(v));
    });
  }
};

}  // namespace starla::core
