#pragma once

#include <algorithm>

#include "codelets/partition/weighted_graph.hpp"

namespace starla::core {

/// What the parts should weigh. The tables have an entry for each part and each weight of the vertices, part by part.
struct PartBounds {
  int constraints() const { return static_cast<int>(scales.size()); }
  int parts() const { return static_cast<int>(targets.size() / scales.size()); }

  std::vector<double> targets, limits;
  std::vector<double> scales;  ///< for each weight, 1 over its total, which makes the weights comparable
};

/// A graph's vertices in their parts, while they are being moved.
struct Assignment {
  /// The labels, the loads and the sizes remain to be set. So do the buckets, which must be 0.
  Assignment(const WeightedGraph& rows, PartBounds wanted)
      : graph(rows),
        bounds(std::move(wanted)),
        labels(graph.order),
        loads(bounds.limits.size()),
        sizes(bounds.parts()),
        is_near_cut(graph.order),
        gains(graph.order),
        buckets(graph.order) {}

  /// Sets the loads and the sizes from the labels.
  void weigh() {
    std::ranges::fill(loads, 0);
    std::ranges::fill(sizes, 0);
    for (int v = 0; v < graph.order; ++v) add(v, labels[v], 1);
  }

  void move(int v, int to) {
    add(v, labels[v], -1);
    add(v, to, 1);
    labels[v] = to;
    is_near_cut[v] = 1;
    graph.for_each_edge(v, [&](int u, double) { is_near_cut[u] = 1; });
  }

  /// The sum of the squares of the shares by which a part's loads exceed their limits, once it has taken `sign` times
  /// the weights of v.
  double overload(int part, int v = 0, double sign = 0) const {
    double sum = 0;
    for (int j = 0; j < graph.constraints; ++j) {
      const Index k = Index{part} * graph.constraints + j;
      const double excess =
          std::max(loads[k] + sign * graph.weights_of(v)[j] - bounds.limits[k], 0.0) * bounds.scales[j];
      sum += excess * excess;
    }
    return sum;
  }
  double total_overload() const {
    double sum = 0;
    for (int part = 0; part < bounds.parts(); ++part) sum += overload(part);
    return sum;
  }

  WeightedGraph graph;
  PartBounds bounds;
  Buffer<int> labels;
  std::vector<double> loads;
  std::vector<int> sizes;
  Buffer<std::uint8_t> is_near_cut;  ///< set for each vertex that has a neighbour in another part, and for some others
  // These are the scratch of PairSearch. Searches that run side by side have no vertex in common.
  Buffer<double> gains;
  Buffer<std::int16_t> buckets;

 private:
  void add(int v, int part, int sign) {
    sizes[part] += sign;
    for (int j = 0; j < graph.constraints; ++j)
      loads[Index{part} * graph.constraints + j] += sign * graph.weights_of(v)[j];
  }
};

}  // namespace starla::core
