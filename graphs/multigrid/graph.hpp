#pragma once

#include "codelets/backend/host_matrix.hpp"
#include "codelets/partition/adjacency.hpp"
#include "codelets/partition/buffer.hpp"
#include "tasks/job.hpp"
#include "tasks/tile.hpp"

namespace starla::core {

/// An undirected graph without loops that every rank has, with each edge in the rows of both its ends.
struct HostGraph {
  Buffer<Index> starts;
  Buffer<int> neighbours;
  Buffer<double> weights;  ///< may be empty if all are 1

  Index order() const { return std::ssize(starts) - 1; }
  template <class F> void for_each_edge(Index v, F visit) const {
    for (Index k = starts[v]; k < starts[v + 1]; ++k) visit(neighbours[k], weights.empty() ? 1 : weights[k]);
  }
};

/// The same in tiles, as Adjacency and Vertex describe them. A graph stays whole, on the first rank.
struct Graph {
  static constexpr int owner = 0;

  int order = 0, edges = 0;  ///< counted from both ends
  Tile<int> pattern;
  Tile<double> weights, vertices;
};

/// It leaves out the tile of vertices.
Graph upload(const HostGraph& graph);
/// A column of so many weights: every `step`th of these, or without any, ones.
Tile<double> upload_weights(Index count, const Buffer<double>& weights, Index step = 1);

/// It waits.
template <class T> T read_one(const Tile<T>& tile) {
  T value{};
  tile.read([&](In<T> entries) { value = entries(0); });
  job().wait();
  return value;
}

}  // namespace starla::core
