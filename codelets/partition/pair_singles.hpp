#pragma once

#include "codelets/partition/adjacency.hpp"
#include "codelets/partition/parallel.hpp"

namespace starla::core {

/// Pairs the vertices of a part that matching has left single, such as those around a hub or without edges.
struct PairSingles {
  int order;
  bool within_parts;
  double heaviest;
  bool by_neighbour;  ///< only those with the same heaviest neighbour

  static constexpr auto name = "pair_singles";
  static Cost cost(Shape pattern, Shape, Shape, Shape, Shape, Shape, Shape) { return passes_over(pattern, 8); }
  void cpu(In<int> pattern, In<double> weights, In<double> vertices, In<int> labels, InOut<int> mates, Out<Key> keys,
           Out<int> sorted) const;
  void cuda(Gpu& gpu, In<int> pattern, In<double> weights, In<double> vertices, In<int> labels, InOut<int> mates,
            Out<Key> keys, Out<int> sorted) const;

  template <class Device>
  void run(Device& device, Adjacency graph, In<double> vertices, In<int> labels, View<int> mates, View<Key> keys,
           View<int> sorted) const {
    const PairSingles task = *this;
    const int bits = bits_for(order);
    for_each_index(device, order, [=] STARLA_HD(int v) {
      sorted(v) = v;
      keys(v) = 0;
      if (mates(v) != v || 2 * vertices(v, Vertex::weight) > task.heaviest) return;
      const int group = task.by_neighbour ? heaviest_neighbour(graph, v) : task.order;
      keys(v) = static_cast<Key>(task.within_parts ? labels(v) + 1 : 1) << bits | static_cast<Key>(group);
    });
    sort_pairs(device, keys, sorted, bits + (within_parts ? bits : 1));
    for_each_index(device, order / 2, [=] STARLA_HD(int k) {
      if (keys(2 * k) == 0 || keys(2 * k) != keys(2 * k + 1)) return;
      mates(sorted(2 * k)) = sorted(2 * k + 1);
      mates(sorted(2 * k + 1)) = sorted(2 * k);
    });
  }

  STARLA_HD static int heaviest_neighbour(Adjacency graph, int v) {
    int best = graph.vertices;
    double most = 0;
    graph.for_each_edge(v, [&](int u, double weight) {
      if (weight < most || (weight == most && u > best)) return;
      best = u;
      most = weight;
    });
    return best;
  }
};

}  // namespace starla::core
