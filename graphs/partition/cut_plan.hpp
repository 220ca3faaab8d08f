#pragma once

#include <vector>

#include "codelets/backend/host_matrix.hpp"

namespace starla::core {

/// The plans of CutSections, round by round, from a sample of the embedding as SampleEmbedding gives it.
///
/// Eigenvectors of close eigenvalues come in an arbitrary rotation, so no axis is special. Each region takes the
/// direction in which its edges are shortest against its width, since there an average cut crosses the fewest.
std::vector<HostMatrix<double>> plan_cuts(const HostMatrix<double>& sample, Index dimensions, int parts);

}  // namespace starla::core
