#pragma once

#include "codelets/partition/adjacency.hpp"
#include "codelets/partition/parallel.hpp"

namespace starla::core {

/// Describes evenly spread vertices, one to a row: the weight, the coordinates, and their differences along a few
/// edges, scaled to stand for all of the vertex's.
struct SampleEmbedding {
  static constexpr int edges = 3;
  static Index columns(Index dimensions) { return 1 + (1 + edges) * dimensions; }

  static constexpr auto name = "sample_embedding";
  static Cost cost(Shape, Shape, Shape, Shape, Shape sample) { return passes_over(sample, 1); }
  void cpu(In<int> pattern, In<double> weights, In<double> vertices, In<double> x, Out<double> sample) const;
  void cuda(Gpu& gpu, In<int> pattern, In<double> weights, In<double> vertices, In<double> x, Out<double> sample) const;

  template <class Device>
  static void run(Device& device, Adjacency graph, In<double> vertices, In<double> x, View<double> sample) {
    for_each_index(device, sample.rows, [=] STARLA_HD(int k) {
      const Index first = k * x.rows / sample.rows;
      const auto v = static_cast<int>(first + scramble(1, k) % ((k + 1) * x.rows / sample.rows - first));
      const int degree = graph.degree(v);
      const int taken = degree < edges ? degree : edges;
      sample(k, 0) = vertices(v, Vertex::weight);
      for (Index j = 0; j < x.cols; ++j) sample(k, 1 + j) = x(v, j);
      for (int e = 0; e < edges; ++e) {
        const Index edge = e < taken ? graph.starts[v] + (Index{scramble(2, k)} + e) % degree : -1;
        for (Index j = 0; j < x.cols; ++j) {
          sample(k, 1 + (1 + e) * x.cols + j) =
              edge < 0 ? 0 : (x(graph.neighbours[edge], j) - x(v, j)) * graph.weights[edge] * degree / taken;
        }
      }
    });
  }
};

}  // namespace starla::core
