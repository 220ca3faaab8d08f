#pragma once

#include "codelets/base/view.hpp"
#include "tasks/room.hpp"

namespace starla::core {

/// The sizes of a reduction that goes straight to the chase's band, on tall strips of columns.
struct StripPlan {
  /// Of op(A), which is tall. Of a Hermitian matrix, the strips hold the lower triangle alone.
  StripPlan(Shape shape, bool is_hermitian, Index panel, Index tile_size, Index element_bytes,
            Math updates = Math::strict);

  Shape shape;
  bool is_hermitian;
  Index panel, element_bytes;
  Math math;              ///< of the updates
  Index delay = 0;        ///< the columns that are cleared between two updates: a multiple of the panel
  Index strip_width = 0;  ///< a multiple of the panel
  bool is_spread;         ///< over several GPUs or ranks
  Index panel_gpus = 0;   ///< that hold no strips

  Index factor_columns() const { return 2 * (delay + (is_spread ? panel : 0)); }
  double bytes() const { return volume(shape.rows, shape.cols + strip_width, element_bytes) / (is_hermitian ? 2 : 1); }
  /// Of the tallest.
  Index strip_bytes() const { return shape.rows * std::min(strip_width, shape.cols) * element_bytes; }
  /// Of the delayed factors, the panels and the products.
  Index workspace() const {
    return (shape.rows + shape.cols) * (factor_columns() * (is_spread ? 2 : 1) + delay / 2 + 4 * panel) * element_bytes;
  }
  Footprint footprint() const { return {strip_bytes() + shape.rows * panel * element_bytes, workspace()}; }
};

}  // namespace starla::core
