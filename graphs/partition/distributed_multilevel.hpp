#pragma once

#include "codelets/partition/assignment.hpp"
#include "graphs/partition/halo.hpp"

namespace starla::core {

/// The multilevel method for a graph that is spread over the ranks, of which only a coarse level is gathered. It gives
/// the labels of the rank's own vertices and of its ghosts. No part is empty, but the limits may have been missed.
Buffer<int> partition_across_ranks(const WeightedGraph& graph, const Halo& halo, const PartBounds& bounds,
                                   std::uint32_t seed, Team& team);

}  // namespace starla::core
