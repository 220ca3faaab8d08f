// Which rank owns a tile of a matrix, and which of that rank's GPUs works on it.
#pragma once

#include "codelets/base/view.hpp"

namespace starla::core {

struct Placement {
  int rank = 0;
  int gpu = -1;  ///< among the rank's; -1 leaves it to the scheduler
};

/// The ranks take turns back and forth, which evens out the shares of things that shrink. The first rank, which has
/// other duties, comes last.
int rank_in_turn(Index number);

/// Over which a matrix of so many tiles is dealt out.
Shape grid_of_ranks(Shape tiles);
/// Block-cyclic in two dimensions, or in one for a matrix with too few `tiles` in the other.
Placement place(Position tile, Shape tiles);

}  // namespace starla::core
