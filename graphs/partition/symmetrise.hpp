#pragma once

#include "graphs/multigrid/graph.hpp"
#include "graphs/operators/csr.hpp"

namespace starla::core {

/// The graph of a square matrix. An edge takes the larger magnitude of its two entries, or 1 unless it is `weighted`.
/// The notes tell what was dropped or changed.
HostGraph symmetrised(const Csr<double>& a, bool weighted, std::vector<std::string>& notes);

}  // namespace starla::core
