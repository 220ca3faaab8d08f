#pragma once

#include "codelets/partition/assignment.hpp"
#include "graphs/partition/matching.hpp"

namespace starla::core {

/// How far a graph is coarsened, and how much work its levels get.
struct MultilevelPlan {
  MultilevelPlan(int order, Index graph_size, const PartBounds& bounds);

  Index least_order;       ///< that leaves each part enough vertices to be balanced easily
  Index coarse_order = 0;  ///< at which the coarsening stops
  double size;             ///< in vertices and ends of edges, to which the work is proportional
};

/// Lets a pair weigh twice as much as the mean vertex of a graph of this order.
MatchingRules rules_for(Index coarse_order, const PartBounds& bounds, std::uint32_t seed);

/// Coarsens the graph, cuts the coarsest by recursive bisection, and refines the parts on each level on the way back.
/// There must be at least two parts, and as many vertices. No part is empty, but the limits may have been missed.
Assignment partition_multilevel(const WeightedGraph& graph, const PartBounds& bounds, const MultilevelPlan& plan,
                                std::uint32_t seed, Team& team);

}  // namespace starla::core
