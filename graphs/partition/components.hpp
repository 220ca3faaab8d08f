#pragma once

#include "graphs/partition/halo.hpp"

namespace starla::core {

/// The number of connected components of the whole graph, from each rank's rows.
Index count_components(const WeightedGraph& graph, const Halo& halo, Team& team);

}  // namespace starla::core
