#pragma once

#include "codelets/partition/weighted_graph.hpp"
#include "graphs/partition/team.hpp"

namespace starla::core {

struct MatchingRules {
  std::vector<double> scales;  ///< for each weight, 1 over its total
  double heaviest;             ///< the share of any weight that a pair may have
  /// Without it, vertices choose in their own order. That is quicker, and keeps a regular mesh regular.
  bool is_random;
  std::uint32_t seed;
};

/// Pairs vertices along heavy edges, and gives each one's mate, or the vertex itself. Where that leaves many single, as
/// around a hub, it pairs those with the same neighbour too (LaSalle et al., 2015).
Buffer<int> match_vertices(const WeightedGraph& graph, const MatchingRules& rules, Team& team);

}  // namespace starla::core
