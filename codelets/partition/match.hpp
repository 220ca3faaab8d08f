#pragma once

#include "codelets/partition/adjacency.hpp"
#include "codelets/partition/parallel.hpp"

namespace starla::core {

/// Pairs vertices along heavy edges by handshakes: two that propose to each other become mates.
/// The first column of `mates` gets each vertex's, or the vertex itself.
struct Match {
  int order;
  bool within_parts;  ///< otherwise the labels are not read
  double heaviest;    ///< pair
  std::uint32_t seed;

  static constexpr auto name = "match";
  static Cost cost(Shape pattern, Shape, Shape, Shape, Shape) { return passes_over(pattern, 10); }
  void cpu(In<int> pattern, In<double> weights, In<double> vertices, In<int> labels, Out<int> mates) const;
  void cuda(Gpu& gpu, In<int> pattern, In<double> weights, In<double> vertices, In<int> labels, Out<int> mates) const;

  template <class Device>
  void run(Device& device, Adjacency graph, In<double> vertices, In<int> labels, View<int> mates) const {
    const Match task = *this;
    for_each_index(device, order, [=] STARLA_HD(int v) { mates(v, 0) = mates(v, 1) = v; });
    for (int round = 0; round < 4; ++round) {
      for_each_index(device, order, [=] STARLA_HD(int v) {
        const int wanted = mates(v, 1);  // still the best, unless it is taken
        if (mates(v) == v && (round == 0 || mates(wanted) != wanted))
          mates(v, 1) = task.choice(v, graph, vertices, labels, mates);
      });
      for_each_index(device, order, [=] STARLA_HD(int v) {
        if (mates(mates(v, 1), 1) == v) mates(v) = mates(v, 1);
      });
    }
  }

  /// Light vertices go first, so that the pairs stay alike. Both ends of an edge give it the same score.
  STARLA_HD int choice(int v, Adjacency graph, In<double> vertices, In<int> labels, In<int> mates) const {
    int best = v;
    double best_score = 0;
    graph.for_each_edge(v, [&](int u, double weight) {
      if (mates(u) != u || (within_parts && labels(u) != labels(v))) return;
      const double together = vertices(u, Vertex::weight) + vertices(v, Vertex::weight);
      const double luck = 1 + 0x1p-34 * scramble(seed + (u < v ? u : v), u < v ? v : u);
      const double score = weight * luck / (together + 1);
      if (together > heaviest || score <= best_score) return;
      best = u;
      best_score = score;
    });
    return best;
  }
};

}  // namespace starla::core
