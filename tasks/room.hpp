// Whether a job's tasks fit the budgets. StarPU would hang on those that do not.
#pragma once

#include <functional>

#include "codelets/support/view.hpp"

namespace starla::core {

/// The memory without which a job cannot advance.
struct Footprint {
  Index task_bytes = 0;    ///< operands of one task, which every worker may hold at once
  Index shared_bytes = 0;  ///< operands that those tasks share
};

/// A job's footprint for a tile size.
using FootprintOf = std::function<Footprint(Index tile_size)>;

/// Of graphs whose tasks have at most three tiles, as GEMM has.
FootprintOf three_tiles(Shape shape, Index element_bytes);

bool fits(Footprint footprint);
/// Throws with the least budget that would do.
void require_room(Footprint footprint);

/// The workspace that a GPU's budget gives each stream.
Index stream_workspace(Index gpu_budget);

/// A tile size that feeds the workers and fits the budgets.
Index default_tile(Shape shape, Index element_bytes, const FootprintOf& footprint);

}  // namespace starla::core
