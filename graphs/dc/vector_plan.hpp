#pragma once

#include "graphs/band/chase_plan.hpp"
#include "graphs/base/streaming.hpp"

namespace starla::core {

/// The sizes with which divide and conquer forms its vectors, and they go back through the chase. Panels of vectors are
/// independent of each other.
struct VectorPlan {
  explicit VectorPlan(const ChasePlan& chase) : height(chase.vector_height()), element_bytes(chase.arithmetic_bytes) {
    const Capacity& capacity = runtime().capacity();
    const bool on_gpu = has_full_gpus();
    const Index workers = parallel_tasks() * (on_gpu ? capacity.streams : 1);
    const Index share = std::min<Index>(round_up(ceil_div(chase.order, workers), 64), on_gpu ? 4096 : 384);
    // Narrow panels would leave a GPU waiting for its kernels' launches, so under a budget it gets few and wide ones.
    constexpr Index step = 16;
    const Index column_bytes = height * element_bytes;
    panel_width = on_gpu ? affordable_columns(std::max(share, std::min<Index>(chase.order + step - 1, 1024)), step,
                                              column_bytes, chase.has_diamonds ? 7 : 5)
                         : affordable_columns(share, step, column_bytes, 5 * std::max(capacity.cpus, capacity.streams));
    Index room = room_for_temporaries() / 4 * 3 - chase.bundle_bytes();
    Index each = panel_bytes();
    // Diamonds fill a GPU only with thousands of columns at once.
    if (chase.has_diamonds && all_gpus() == 1 && chase.order > 8192) {
      shared_scratch = affordable_columns(std::min<Index>(panel_width, 2048), step, column_bytes, 12);
      room = room_for_temporaries() / 8 * 7 - chase.bundle_bytes() - shared_scratch * column_bytes;
      each = panel_width * column_bytes;
    }
    panels_at_once =
        std::min(std::max<Index>(room / each, 1) * runtime().ranks().count(), on_gpu ? chase.order + 1 : 2 * workers);
  }

  /// Includes the scratch panel of the merges, the buffer of the back-transformation, and a level's table.
  Index panel_bytes() const { return height * (9 * panel_width * element_bytes / 4 + 128); }

  Index height, element_bytes;
  Index leaf_size = 260;  ///< a little over 256, since an order that is a power of two gains a column
  Index panel_width = 0, panels_at_once = 0;
  Index shared_scratch = 0;  ///< the columns of one tile in which all merges take turns, or 0 for a tile for each panel
};

}  // namespace starla::core
