#pragma once

#include "codelets/partition/assignment.hpp"
#include "graphs/partition/team.hpp"

namespace starla::core {

/// Moves vertices out of the parts that are over their limits, to neighbouring parts or to any with room. Those go
/// first that add least to the cut for their weight.
void rebalance(Assignment& state, Team& team);

}  // namespace starla::core
