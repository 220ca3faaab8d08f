#pragma once

#include <optional>

#include "graphs/multigrid/graph.hpp"

namespace starla::core {

/// A graph with about half the vertices of a finer one.
struct Coarsening {
  /// With `labels`, only vertices of one part are joined, and it may fail to shrink. It waits.
  Coarsening(const Graph& fine, const std::optional<Tile<int>>& labels, double heaviest, std::uint32_t seed);

  /// Each fine vertex takes the row of its coarse one.
  template <class T> Tile<T> spread(const Tile<T>& coarse) const;
  /// Each coarse vertex takes the sum of its fine ones' rows, or the label that they share.
  Tile<double> sum(const Tile<double>& fine) const;
  Tile<int> shared(const Tile<int>& labels) const;

  Graph graph;

 private:
  void pair(const Graph& fine, const std::optional<Tile<int>>& labels, double heaviest, std::uint32_t seed);

  Tile<int> mates_, numbers_;
};

}  // namespace starla::core
