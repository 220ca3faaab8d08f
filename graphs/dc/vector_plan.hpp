#pragma once

#include "graphs/band/chase_plan.hpp"
#include "tasks/job.hpp"
#include "tasks/room.hpp"

namespace starla::core {

/// The sizes with which divide and conquer forms its vectors, and they go back through the chase. Panels of vectors are
/// independent of each other.
struct VectorPlan {
  explicit VectorPlan(const ChasePlan& chase);

  /// The memory of a panel, with the scratch of the merges, the buffer of the back-transformation, and a level's table.
  Index panel_bytes() const { return height * (9 * panel_width * element_bytes / 4 + 128); }

  /// Throws unless each rank can hold its share of `kept_bytes`, beside its panels and the reflectors that it receives.
  void require_room_on_ranks(const ChasePlan& chase, double kept_bytes) const;

  Index height, element_bytes;
  Index leaf_size;
  Index panel_width = 0, panels_at_once = 0;
  Index shared_scratch = 0;  ///< the columns of one tile in which all merges take turns, or 0 for a tile for each panel
};

}  // namespace starla::core
