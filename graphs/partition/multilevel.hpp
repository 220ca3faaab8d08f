#pragma once

#include "codelets/partition/assignment.hpp"
#include "graphs/partition/team.hpp"

namespace starla::core {

/// Coarsens the graph, cuts the coarsest by recursive bisection, and refines the parts on each level on the way back.
/// There must be at least two parts, and as many vertices. No part is empty, but the limits may have been missed.
Assignment partition_multilevel(const WeightedGraph& graph, const PartBounds& bounds, std::uint32_t seed, Team& team);

}  // namespace starla::core
