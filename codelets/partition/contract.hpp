#pragma once

#include "codelets/partition/adjacency.hpp"
#include "codelets/partition/parallel.hpp"

namespace starla::core {

/// Joins the edges of each pair that NumberPairs has numbered. The results have room for as many edges as there were,
/// and `count` gets the number that remain. Only a GPU uses `scratch`.
struct Contract {
  int order, coarse_order, edges;

  Shape scratch() const { return {std::max(edges, 1), 3}; }

  static constexpr auto name = "contract";
  static Cost cost(Shape pattern, Shape, Shape, Shape, Shape, Shape, Shape, Shape) { return passes_over(pattern, 12); }
  void cpu(In<int> pattern, In<double> weights, In<int> mates, In<int> coarse, Out<int> joined_pattern,
           Out<double> joined_weights, Out<int> count, Out<Key> scratch) const;
  void cuda(Gpu& gpu, In<int> pattern, In<double> weights, In<int> mates, In<int> coarse, Out<int> joined_pattern,
            Out<double> joined_weights, Out<int> count, Out<Key> scratch) const;
};

}  // namespace starla::core
