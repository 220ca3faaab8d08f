#pragma once

#include "graphs/multigrid/graph.hpp"

namespace starla::core {

/// A graph's components, each tied to a larger one by an edge. Otherwise the lowest eigenvectors would only tell the
/// components apart, and say nothing of how to cut any.
HostGraph linked(const HostGraph& original);

}  // namespace starla::core
