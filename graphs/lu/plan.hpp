#pragma once

#include "tasks/room.hpp"

namespace starla::core {

/// The sizes with which an LU is computed. They follow from the order and the capacity alone.
struct LuPlan {
  LuPlan(Index matrix_order, Index tile, Index bytes_of_an_element);

  Index order, tile_size, element_bytes;
  Index width;  ///< of a panel, which is as tall as the matrix
  Index group;  ///< the panels that are held at a time; the earlier ones stream past them

  Index panels() const { return ceil_div(order, width); }
  bool has_several_groups() const { return group < panels(); }
  Index panel_bytes() const { return order * width * element_bytes; }
  Footprint footprint() const;
};

Index lu_tiling(Shape matrix, Index element_bytes, std::optional<Index> given);

}  // namespace starla::core
