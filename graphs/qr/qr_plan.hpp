#pragma once

#include "codelets/base/cost.hpp"
#include "graphs/qr/sweep_plan.hpp"

namespace starla::core {

/// The sizes with which op(A) is factored. They follow from the shape and the capacity alone.
struct QrPlan {
  /// Chooses the widest panels, and then the tallest groups, that the budgets allow.
  QrPlan(Shape matrix, Op op, Index tile_size, Index element_bytes, bool keeps_q);

  Shape shape;      ///< of op(A)
  Index group = 0;  ///< the tile rows of one QR in the tree
  SweepPlan sweeps;

  bool has_tree() const { return shape.rows > group * sweeps.tile_size; }
  Footprint footprint() const { return sweeps.footprint(has_tree()); }
  Index workspace() const { return sweeps.workspace(sweeps.shape); }
  double reflector_bytes() const {
    return sweeps.block > 0 ? volume(shape.rows, std::min(shape.rows, shape.cols), sweeps.element_bytes) : 0;
  }
  double multiply_adds() const;
  /// Throws unless the budgets hold it.
  void require_room() const;
};

/// The default tile size, but larger on a GPU, up to `most`, and long for a skinny matrix.
Index tile_for_sweeps(Shape matrix, Index element_bytes, Index most, const FootprintOf& footprint);

Index qr_tiling(Shape matrix, Index element_bytes, std::optional<Index> given);
/// The Tiling for the QR of a wide matrix's adjoint, or of any other matrix itself.
Index tall_qr_tiling(Shape matrix, Index element_bytes, std::optional<Index> given);

inline Op op_to_make_tall(Shape matrix) { return matrix.rows >= matrix.cols ? Op::none : Op::adjoint; }

}  // namespace starla::core
