// The sizes with which the two-stage SVD is computed. They follow from the shape and the capacity alone.
#pragma once

#include "tasks/room.hpp"

namespace starla::core {

struct SvdPlan {
  /// The widest band, and then the tallest groups, that the budgets allow.
  SvdPlan(Shape matrix, Index tile, Index element_bytes, bool vectors = false);

  Op op;        ///< makes the matrix tall
  Shape shape;  ///< of op(A)
  Index tile_size, stored_bytes, arithmetic_bytes;

  /// With more than 0, op(A) is first reduced to its R by a tree of QRs of so many tile rows.
  Index group = 0;
  Index wide = 0;    ///< the band that dense sweeps leave: wide, to pass over the matrix less often
  Index narrow = 0;  ///< the band that is chased to a bidiagonal

  Index chunk_columns = 0, sweeps_per_task = 0;  ///< of the chase
  Index values_per_task = 0;

  // For vectors, the dense sweeps leave the narrow band at once.
  Index logged_width = 0;   ///< of a block of the sweeps' reflectors; a multiple of the band, or 0 without vectors
  Index logged_sweeps = 0;  ///< of a bundle of the chase's reflectors
  Index leaf_size = 0;      ///< of the divide and conquer
  Index panel_width = 0, panels_at_once = 0;
  bool streams_vectors = false;  ///< the reflectors and factors do not all fit the GPUs

  /// With room for the blocks of the chase that reach beyond the matrix.
  Index panel_height() const { return round_up(shape.cols + 2 * narrow, 16); }
  /// Of all reflectors.
  double logged_bytes() const;

  /// Bytes of the panels and products that live during a sweep over a block of this shape.
  Index workspace(Shape block) const;
  Index largest_workspace() const;
  Footprint footprint() const;
  double multiply_adds() const;

 private:
  void plan_vectors();
  Index tallest_panel() const;
  Index panel_bytes() const;
  Index bundle_bytes() const;
  Index band_bytes() const;
  bool leaves_room_to_stream() const;
};

Index svd_tiling(Shape matrix, Index element_bytes, std::optional<Index> given);
Index svd_vectors_tiling(Shape matrix, Index element_bytes, std::optional<Index> given);

}  // namespace starla::core
