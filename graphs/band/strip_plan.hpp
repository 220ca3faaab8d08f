#pragma once

#include "codelets/base/view.hpp"
#include "tasks/room.hpp"

namespace starla::core {

/// The sizes of a reduction that goes straight to the chase's band, on tall strips of columns.
struct StripPlan {
  /// `shape` is that of op(A), which is tall. The strips of a Hermitian matrix hold its lower triangle alone.
  StripPlan(Shape shape, bool is_hermitian, Index panel, Index tile_size, Index element_bytes);

  Shape shape;
  bool is_hermitian;
  Index panel, element_bytes;
  Index delay = 0;        ///< the columns that are cleared between two updates: a multiple of the panel
  Index strip_width = 0;  ///< a multiple of the panel
  bool is_spread;         ///< over several GPUs or ranks
  Index panel_gpus = 0;   ///< the GPUs that only factor panels, and hold no strips

  Index factor_columns() const { return 2 * (delay + (is_spread ? panel : 0)); }
  double bytes() const { return volume(shape.rows, shape.cols + strip_width, element_bytes) / (is_hermitian ? 2 : 1); }
  /// The memory of the tallest strip.
  Index strip_bytes() const { return shape.rows * std::min(strip_width, shape.cols) * element_bytes; }
  /// The memory of the delayed factors, the panels and the products.
  Index workspace() const {
    return (shape.rows + shape.cols) * (factor_columns() * (is_spread ? 2 : 1) + delay / 2 + 4 * panel) * element_bytes;
  }
  Footprint footprint() const { return {strip_bytes() + shape.rows * panel * element_bytes, workspace()}; }
};

}  // namespace starla::core
