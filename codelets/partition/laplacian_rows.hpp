#pragma once

#include "codelets/partition/adjacency.hpp"
#include "codelets/partition/parallel.hpp"

namespace starla::core {

/// What products with a Laplacian L and its preconditioners need of each row.
struct LaplacianRows {
  enum Column { diagonal, inverse_diagonal, root_mass, inverse_root_mass, inverse_scaled_diagonal, columns };

  static constexpr auto name = "laplacian_rows";
  static Cost cost(Shape pattern, Shape, Shape, Shape) { return passes_over(pattern, 1); }
  void cpu(In<int> pattern, In<double> weights, In<double> vertices, Out<double> rows) const;
  void cuda(Gpu& gpu, In<int> pattern, In<double> weights, In<double> vertices, Out<double> rows) const;

  template <class Device> static void run(Device& device, Adjacency graph, In<double> vertices, View<double> rows) {
    for_each_index(device, graph.vertices, [=] STARLA_HD(int v) {
      double sum = vertices(v, Vertex::excess);
      for (int k = graph.starts[v]; k < graph.starts[v + 1]; ++k) sum += graph.weights[k];
      rows(v, diagonal) = sum;
      rows(v, inverse_diagonal) = sum > 0 ? 1 / sum : 0;
      rows(v, root_mass) = std::sqrt(vertices(v, Vertex::mass));
      rows(v, inverse_root_mass) = 1 / rows(v, root_mass);
      rows(v, inverse_scaled_diagonal) = vertices(v, Vertex::mass) * rows(v, inverse_diagonal);
    });
  }
};

}  // namespace starla::core
