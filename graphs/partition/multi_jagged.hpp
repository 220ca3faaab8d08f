#pragma once

#include "graphs/multigrid/graph.hpp"

namespace starla::core {

/// Labels from cuts of the embedding into sections, and of those again, for at least two parts. None is empty.
Tile<int> multi_jagged(const Graph& graph, const Tile<double>& coordinates, int parts);

}  // namespace starla::core
