// Fills a graph's tiles of weights on the worker that needs them, which spares their transfer.
#pragma once

#include "codelets/partition/adjacency.hpp"
#include "codelets/partition/parallel.hpp"

namespace starla::core {

struct UnitWeights {
  static constexpr auto name = "unit_weights";
  static Cost cost(Shape weights) { return passes_over(weights, 1); }
  void cpu(Out<double> weights) const;
  void cuda(Gpu& gpu, Out<double> weights) const;

  template <class Device> static void run(Device& device, View<double> weights) {
    for_each_index(device, weights.rows, [=] STARLA_HD(int k) { weights(k) = 1; });
  }
};

/// Writes the columns of Vertex from the vertices' weights.
struct VertexTable {
  bool has_masses;  ///< A mass is then the weight of the vertex's edges, but at least 1. Otherwise it is 1.

  static constexpr auto name = "vertex_table";
  static Cost cost(Shape pattern, Shape, Shape, Shape) { return passes_over(pattern, 1); }
  void cpu(In<int> pattern, In<double> weights, In<double> given, Out<double> vertices) const;
  void cuda(Gpu& gpu, In<int> pattern, In<double> weights, In<double> given, Out<double> vertices) const;

  template <class Device> void run(Device& device, Adjacency graph, In<double> given, View<double> vertices) const {
    const VertexTable task = *this;
    for_each_index(device, graph.vertices, [=] STARLA_HD(int v) {
      double degree = 0;
      if (task.has_masses) graph.for_each_edge(v, [&](int, double weight) { degree += weight; });
      vertices(v, Vertex::weight) = given(v);
      vertices(v, Vertex::mass) = std::fmax(degree, 1.0);
      vertices(v, Vertex::excess) = 0;
    });
  }
};

}  // namespace starla::core
