#pragma once

#include "graphs/partition/embedding.hpp"
#include "graphs/partition/input_graph.hpp"
#include "graphs/partition/refinement.hpp"

namespace starla::core {

enum class LaplacianKind { automatic, combinatorial, normalised, generalised };

/// A graph in tiles, with its spectral embedding and the cuts of that.
class SpectralGraph {
 public:
  /// The Laplacian must not be `automatic`.
  SpectralGraph(const InputGraph& graph, LaplacianKind laplacian);

  /// Of all that it holds at once, roughly.
  static double bytes_for(const InputGraph& graph);

  /// As many rough eigenvectors as so many parts need, of a graph with at least two vertices.
  Vectors<double> embedding(int parts, Preconditioning preconditioning, std::uint32_t seed) const;
  /// Labels for at least two equal parts, on every rank. `limit` bounds the first weight of a part. It waits.
  std::vector<int> cut(const Vectors<double>& coordinates, int parts, double limit, bool refines,
                       std::uint32_t seed) const;

 private:
  Graph with_vertices(Graph graph) const;

  const InputGraph& input_;
  LaplacianKind laplacian_;
  double total_edge_weight_ = 0;
  Graph graph_, connected_;
};

}  // namespace starla::core
