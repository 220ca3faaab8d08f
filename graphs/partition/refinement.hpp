#pragma once

#include "graphs/multigrid/graph.hpp"

namespace starla::core {

struct Balance {
  int parts;
  double limit;  ///< of a part's weight
  double total_weight, total_edge_weight;
};

/// Coarsens the graph inside the parts, and refines the labels on every level on the way back. They never
/// get worse. It waits.
void refine(const Graph& graph, Tile<int>& labels, const Balance& balance, std::uint32_t seed);

}  // namespace starla::core
