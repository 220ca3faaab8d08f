#pragma once

#include "graphs/krylov/smoothers.hpp"
#include "graphs/multigrid/graph.hpp"

namespace starla::core {

/// The lowest eigenvectors of a connected graph's L·x = λ·M·x but the first, or with `is_normalised` their M^(1/2)·x.
///
/// They are solved on a coarse graph and carried up, with a few steps of LOBPCG on each level. Cuts need no more.
Vectors<double> embed(const Graph& graph, Index dimensions, bool is_normalised, Preconditioning preconditioning,
                      std::uint32_t seed);

}  // namespace starla::core
