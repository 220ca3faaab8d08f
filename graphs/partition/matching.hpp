#pragma once

#include "graphs/partition/halo.hpp"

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
///
/// A mate may be a ghost. `graph` must have the weights of the ghosts too.
Buffer<int> match_vertices(const WeightedGraph& graph, const Halo& halo, const MatchingRules& rules, Team& team);

}  // namespace starla::core
