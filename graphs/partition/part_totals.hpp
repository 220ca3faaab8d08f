#pragma once

#include <span>

#include "graphs/partition/halo.hpp"

namespace starla::core {

/// The sizes, the weights and the cut of a partition.
struct PartTotals {
  std::vector<Index> sizes;
  std::vector<Index> weights;  ///< part by part, with an entry for each weight of the vertices
  double cut = 0;
};

/// Counts them again from the labels and the graph as it was given, so that no error in a method can reach them.
/// The totals are those of all ranks, and the labels include those of the ghosts.
PartTotals count_parts(const WeightedGraph& graph, const RowRanges& ranges, std::span<const int> labels, int parts,
                       Team& team);

}  // namespace starla::core
