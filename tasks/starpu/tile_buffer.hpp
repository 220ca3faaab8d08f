// How StarPU allocates and moves a tile. Unlike its own matrix interface, this one has 64-bit sizes,
// draws on our budgets and counts the bytes that cross the bus.
#pragma once

#include "codelets/base/view.hpp"

struct starpu_data_interface_ops;

namespace starla::core {

struct TileUse;

/// One copy of a tile.
struct TileBuffer {
  void* data = nullptr;
  Shape shape;
  Index element_bytes = 0;
  bool spilled = false;    ///< `data` maps a scratch file
  Index stride = 0;        ///< between columns that are not contiguous, which only a tile that never moves may have
  TileUse* use = nullptr;  ///< common to all copies

  Index bytes() const { return shape.size() * element_bytes; }
  Index leading_dimension() const { return stride > 0 ? stride : shape.rows; }
  /// Called after every use, so that spilled tiles take RAM only while in use.
  void page_out() const;
};

starpu_data_interface_ops& tile_interface();

}  // namespace starla::core
