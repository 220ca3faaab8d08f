// Tells whether a job's tasks fit the memory budgets, and chooses tile sizes that do. StarPU would hang on a task that
// does not fit.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "codelets/base/view.hpp"

namespace starla::core {

/// The memory without which a job cannot advance.
struct Footprint {
  Index task_bytes = 0;    ///< operands of one task, which every worker may hold at once
  Index shared_bytes = 0;  ///< operands that those tasks share

  /// The footprint of this stage followed by the `next` one.
  Footprint then(Footprint next) const {
    return {std::max(task_bytes, next.task_bytes), std::max(shared_bytes, next.shared_bytes)};
  }
};

/// A job's footprint for a tile size.
using FootprintOf = std::function<Footprint(Index tile_size)>;

/// The footprint of a graph whose tasks have at most three tiles, as GEMM has.
FootprintOf three_tiles(Shape shape, Index element_bytes);

bool fits(Footprint footprint);
/// Throws unless the footprint fits. The message names the least budget that would do.
void require_room(Footprint footprint);

/// Throws, on every rank, unless the GPUs or the hosts can hold temporaries of this size.
void require_room_for_temporaries(double bytes, const std::string& purpose);
/// Whether a task of this size leaves room for others, and for streaming.
bool is_comfortable_task(Index bytes);

/// The memory for tiles on all GPUs of all ranks. Several GPUs keep half of theirs for copies of each other's tiles.
Index room_on_gpus();
/// The memory that a graph's temporaries may take on one GPU, or on the host if there is none.
Index room_for_temporaries();
/// How many columns a temporary may have if it takes one of so many `shares` of that memory. The result is a multiple
/// of `step`, at least one step, and otherwise at most `most`.
Index affordable_columns(Index most, Index step, Index column_bytes, Index shares);
/// Whether a stage can run, and with its `workspace` still leaves room for the tiles that stream past it.
bool leaves_room_to_stream(Footprint footprint, Index workspace);

/// The GPUs of all ranks.
Index all_gpus();
/// Whether there are GPUs that can run every task. Other GPUs run only dense updates and copies, and the rest of a
/// graph is planned for the CPUs.
bool has_full_gpus();
/// How many tasks at a time keep all ranks busy: one for each GPU that runs every task, or else `per_core` for each
/// core.
Index parallel_tasks(Index per_core = 1);

/// The workspace that a GPU's budget gives each stream.
Index stream_workspace(Index gpu_budget);

/// A tile size that feeds the workers and fits the budgets.
Index default_tile(Shape shape, Index element_bytes, const FootprintOf& footprint);

/// The tile size for graphs of GEMMs. A matrix that lies on one GPU gets a few large tiles.
Index square_tiling(Shape shape, Index element_bytes);

/// The number of rows in each block of a vector, such that each worker has a share that is worth a task.
Index default_block_rows(Index length);

/// A function that chooses a job's tile size. It takes the size that the user gave, if any, and throws if the job
/// cannot run with that size.
using Tiling = Index (*)(Shape shape, Index element_bytes, std::optional<Index> given);
/// Returns `tile`, or throws with the reason why the job cannot run with that size.
Index checked_tile(Shape shape, Index element_bytes, Index tile, const FootprintOf& footprint);
/// The Tiling of graphs of GEMMs. A skinny matrix gets long tiles.
Index product_tiling(Shape shape, Index element_bytes, std::optional<Index> given);

}  // namespace starla::core
