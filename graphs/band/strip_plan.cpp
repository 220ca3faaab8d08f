#include "graphs/band/strip_plan.hpp"

#include "graphs/base/streaming.hpp"
#include "tasks/runtime.hpp"

namespace starla::core {

StripPlan::StripPlan(Shape matrix, bool hermitian, Index panel_width, Index tile_size, Index bytes, Math updates)
    : shape(matrix),
      is_hermitian(hermitian),
      panel(panel_width),
      element_bytes(bytes),
      math(updates),
      is_spread(all_gpus() > 1 || runtime().ranks().count() > 1) {
  const bool on_gpu = all_gpus() > 0;
  const Index column_bytes = shape.rows * element_bytes;
  // A longer delay makes the update faster, and every panel's corrections slower.
  const Index longest = math == Math::fast ? 512 : (on_gpu && shape.cols > 8192 ? 256 : 128);
  delay = affordable_columns(longest, panel, column_bytes, 48);
  // With many GPUs, the panels take as long as the others' updates. A short delay puts one under each panel.
  if (runtime().gpus() >= 6 && runtime().ranks().count() == 1 &&
      volume(shape.rows, shape.cols, element_bytes) < volume(all_gpus() / 2, room_for_temporaries())) {
    panel_gpus = 1;
    delay = panel;
  }
  Index width = tile_size;
  if (!on_gpu) {
    width = std::min(tile_size, std::max<Index>(shape.cols / parallel_tasks(2), 128));
  } else if (all_gpus() == 1 && tile_size >= 2048) {
    // Few strips make few tasks, but the upper half of a diagonal block is updated for nothing.
    width = is_hermitian ? (shape.cols <= 6144 || shape.cols > 16384 ? 4096 : 2048) : round_up(shape.cols, panel);
  }
  strip_width = affordable_columns(width, panel, column_bytes, is_hermitian ? 24 : 4);
}

}  // namespace starla::core
