#include "codelets/partition/contract.hpp"

#include <vector>

namespace starla::core {

void Contract::cpu(In<int> pattern, In<double> weights, In<int> mates, In<int> coarse, Out<int> joined_pattern,
                   Out<double> joined_weights, Out<int> count, Out<Key> /*scratch*/) const {
  const Adjacency graph(order, pattern, weights);
  int* const neighbours = &joined_pattern(coarse_order + 1);
  std::vector<int> places(coarse_order, -1);
  int end = 0;
  for (int row = 0; row < coarse_order; ++row) {
    const int begin = joined_pattern(row) = end;
    const auto add = [&](int u, double weight) {
      const int column = coarse(u);
      if (column == row) return;
      if (places[column] < begin) {
        places[column] = end;
        neighbours[end] = column;
        joined_weights(end++) = 0;
      }
      joined_weights(places[column]) += weight;
    };
    const int v = mates(row, 1);
    graph.for_each_edge(v, add);
    if (mates(v) != v) graph.for_each_edge(mates(v), add);
  }
  count(0) = joined_pattern(coarse_order) = end;
}

}  // namespace starla::core
