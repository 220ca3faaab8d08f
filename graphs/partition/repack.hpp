#pragma once

#include "graphs/multigrid/graph.hpp"

namespace starla::core {

/// The last resort where uneven weights leave a part over the limit: on the host, it moves and swaps single vertices
/// out of the heaviest part for as long as that helps. No part is emptied.
void repack(const HostGraph& graph, const std::vector<double>& weights, int parts, double limit,
            std::vector<int>& labels);

}  // namespace starla::core
