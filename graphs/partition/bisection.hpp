#pragma once

#include "codelets/partition/assignment.hpp"
#include "graphs/partition/team.hpp"

namespace starla::core {

/// A first partition of a coarse graph, by cutting it in two, and each half again. Each cut is the best of `attempts`
/// runs of the multilevel method. No part is empty, but some may be over their limits.
Assignment bisect_recursively(const WeightedGraph& graph, const PartBounds& bounds, int attempts, std::uint32_t seed,
                              Team& team);

}  // namespace starla::core
