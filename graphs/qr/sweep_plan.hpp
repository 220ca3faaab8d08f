#pragma once

#include "tasks/room.hpp"

namespace starla::core {

/// The sizes of the Householder sweeps over op(A), which serve both QR and the reduction to a band.
struct SweepPlan {
  Op op;
  Shape shape;  ///< of op(A), or of the part of it that is swept at a time
  Index tile_size, element_bytes;
  Index panel = 1;  ///< the columns that one sweep clears
  Index block = 0;  ///< the columns of a block of stored reflectors: a multiple of the panel, or 0 to store none
  bool streams_reflectors = false;  ///< whether they and their operands exceed the GPUs

  /// Sets `block` to what the budgets allow.
  void store_reflectors();

  /// Bytes of the panels and products that live during a sweep over a part of this shape.
  Index workspace(Shape part) const;
  /// The memory that a sweep needs. With `side_by_side`, every worker may have a panel of its own.
  Footprint footprint(bool side_by_side = false) const;
};

}  // namespace starla::core
