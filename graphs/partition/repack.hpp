#pragma once

#include <span>

#include "codelets/partition/weighted_graph.hpp"

namespace starla::core {

/// The last resort where uneven weights leave a part over its limit: it moves and swaps single vertices
/// out of the fullest part for as long as that helps. No part is emptied. Each vertex has one weight.
void repack(const WeightedGraph& graph, const std::vector<double>& limits, std::span<int> labels);

}  // namespace starla::core
