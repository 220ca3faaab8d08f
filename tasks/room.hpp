// Whether a job's tasks fit the budgets. StarPU would hang on those that do not.
#pragma once

#include "codelets/support/view.hpp"

namespace starla::core {

/// The memory without which a job cannot advance.
struct Footprint {
  Index task_bytes = 0;    ///< operands of one task, which every worker may hold at once
  Index shared_bytes = 0;  ///< operands that those tasks share
};

/// Of the kernels that have three tiles as operands, such as GEMM.
inline Footprint footprint_of_three(Index tile_bytes) { return {.task_bytes = 3 * tile_bytes}; }

bool fits(Footprint footprint);
/// Throws with the least budget that would do.
void require_room(Footprint footprint);

/// The workspace that a GPU's budget gives each stream.
Index stream_workspace(Index gpu_budget);

/// A tile size that feeds the workers and fits the budgets.
Index default_tile(Shape shape, Index element_bytes);

}  // namespace starla::core
