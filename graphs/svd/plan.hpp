// The sizes with which the singular values are computed. They follow from the shape and the capacity alone.
#pragma once

#include "tasks/room.hpp"

namespace starla::core {

struct SvdPlan {
  /// The widest band, and then the tallest groups, that the budgets allow.
  SvdPlan(Shape matrix, Index tile, Index element_bytes);

  Op op;        ///< makes the matrix tall
  Shape shape;  ///< of op(A)
  Index tile_size, stored_bytes, arithmetic_bytes;

  /// With more than 0, op(A) is first reduced to its R by a tree of QRs of so many tile rows.
  Index group = 0;
  Index wide = 0;    ///< the band that dense sweeps leave: wide, to pass over the matrix less often
  Index narrow = 0;  ///< the band that is chased to a bidiagonal

  Index chunk_columns = 0, sweeps_per_task = 0;  ///< of the chase
  Index values_per_task = 0;

  /// Bytes of the panels and products that live during a sweep over a block of this shape.
  Index workspace(Shape block) const;
  Index largest_workspace() const;
  Footprint footprint() const;
  double multiply_adds() const;

 private:
  Index tallest_panel() const;
  Index band_bytes() const;
  bool leaves_room_to_stream() const;
};

Index svd_tiling(Shape matrix, Index element_bytes, std::optional<Index> given);

}  // namespace starla::core
