#pragma once

#include "codelets/partition/weighted_graph.hpp"
#include "graphs/partition/team.hpp"

namespace starla::core {

/// The sizes, the weights and the cut of a partition.
struct PartTotals {
  std::vector<Index> sizes;
  std::vector<Index> weights;  ///< part by part, with an entry for each weight of the vertices
  double cut = 0;
};

/// Counts them again from the labels and the graph as it was given, so that no error in a method can reach them.
PartTotals count_parts(const WeightedGraph& graph, const std::vector<int>& labels, int parts, Team& team);

}  // namespace starla::core
