#pragma once

#include "codelets/partition/assignment.hpp"
#include "graphs/partition/team.hpp"

namespace starla::core {

/// Restores the balance and lowers the cut, by rounds of local searches between neighbouring parts. Pairs without a
/// common part are searched side by side (Holtgrewe, Sanders and Schulz, 2010).
///
/// The borders of all rounds together may have about `allowance` edges. So a graph whose borders hold most of its
/// vertices gets fewer and shorter searches than a mesh.
void refine_pairwise(Assignment& state, double allowance, std::uint32_t seed, Team& team);

}  // namespace starla::core
