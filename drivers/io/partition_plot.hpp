#pragma once

#include <string>
#include <vector>

#include "graphs/multigrid/graph.hpp"

namespace starla::io {

/// An SVG picture of the vertices at their first two coordinates, coloured by part. A large graph is drawn by a sample.
std::string plot_partition(const core::HostGraph& graph, const std::vector<int>& labels, core::In<double> coordinates);

}  // namespace starla::io
