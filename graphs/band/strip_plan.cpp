#include "graphs/band/strip_plan.hpp"

#include "tasks/job.hpp"
#include "tasks/room.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {

StripPlan::StripPlan(Shape matrix, bool hermitian, Index panel_width, Index tile_size, Index bytes)
    : shape(matrix),
      is_hermitian(hermitian),
      panel(panel_width),
      element_bytes(bytes),
      is_spread(all_gpus() > 1 || job().ranks().count() > 1) {
  const bool on_gpu = all_gpus() > 0;
  const Index column_bytes = shape.rows * element_bytes;
  const Tuning& tuned = tuning();
  const Index longest = tuned.update_delay * (on_gpu && shape.cols > tuned.long_delay_order ? 2 : 1);
  delay = affordable_columns(longest, panel, column_bytes, 48);
  // One GPU does nothing but factor panels. With the shortest delay, the others do one update during each panel.
  if (job().gpus() >= std::max<Index>(tuned.gpus_for_panel_gpu, 3) && job().ranks().count() == 1 &&
      volume(shape.rows, shape.cols, element_bytes) < volume(all_gpus() / 2, room_for_temporaries())) {
    panel_gpus = 1;
    delay = panel;
  }
  Index width = tile_size;
  if (!on_gpu) {
    width = std::min(tile_size, std::max<Index>(shape.cols / parallel_tasks(2), tuned.least_cpu_strip));
  } else if (all_gpus() == 1 && tile_size >= tuned.tile) {
    // A single GPU takes wide strips, which make few tasks.
    const bool is_narrow =
        shape.cols > tuned.narrow_strips_above &&
        shape.cols <= (element_bytes == sizeof(float) ? tuned.narrow_fp32_strips_up_to : tuned.narrow_strips_up_to);
    width = is_hermitian ? (is_narrow ? tuned.tile : tuned.large_tile) : round_up(shape.cols, panel);
  }
  strip_width = affordable_columns(width, panel, column_bytes, is_hermitian ? 24 : 4);
}

}  // namespace starla::core
