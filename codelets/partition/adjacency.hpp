#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/view.hpp"

namespace starla::core {

/// The edges of a graph, each in the rows of both its ends. `pattern` has the rows' starts and their end, then the
/// neighbours. For partitioning, all weights are whole numbers, so their sums do not depend on the order.
struct Adjacency {
  STARLA_HD Adjacency(int order, In<int> pattern, In<double> edge_weights)
      : vertices(order), starts(pattern.data), neighbours(pattern.data + order + 1), weights(edge_weights.data) {}

  STARLA_HD int degree(int v) const { return starts[v + 1] - starts[v]; }
  /// visit(neighbour, weight).
  template <class F> STARLA_HD void for_each_edge(int v, F visit) const {
    const int end = starts[v + 1];
    for (int k = starts[v]; k < end; ++k) visit(neighbours[k], weights[k]);
  }

  int vertices;
  const int *starts, *neighbours;
  const double* weights;
};

/// The columns of a graph's tile of vertices. Each adds up when vertices are joined.
struct Vertex {
  enum Column {
    weight,  ///< that parts are balanced by
    mass,    ///< the M of L·x = λ·M·x
    excess,  ///< of L's diagonal over the edges' weights
    columns
  };
};

/// Of some passes over a tile of edges or vertices.
inline Cost passes_over(Shape entries, double count) {
  return {20 * count * volume(entries.rows, entries.cols), 64, count};
}

/// Scatters the bits of two numbers.
STARLA_HD inline std::uint32_t scramble(std::uint32_t a, std::uint32_t b) {
  std::uint32_t x = a * 0x9e3779b1U + b;
  x = (x ^ x >> 16) * 0x85ebca6bU;
  x = (x ^ x >> 13) * 0xc2b2ae35U;
  return x ^ x >> 16;
}

}  // namespace starla::core
