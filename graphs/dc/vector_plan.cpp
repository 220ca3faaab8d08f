#include "graphs/dc/vector_plan.hpp"

#include "tasks/tuning.hpp"

namespace starla::core {

VectorPlan::VectorPlan(const ChasePlan& chase)
    : height(chase.vector_height()),
      element_bytes(chase.arithmetic_bytes),
      leaf_size(tuning().divide_and_conquer_leaf) {
  const Capacity& capacity = job().capacity();
  const Tuning& tuned = tuning();
  const bool on_gpu = has_full_gpus();
  const Index workers = parallel_tasks() * (on_gpu ? capacity.streams : 1);
  const Index share = std::min(round_up(ceil_div(chase.order, workers), 64), tuned.vector_panel);
  constexpr Index step = 16;
  const Index column_bytes = height * element_bytes;
  if (on_gpu) {
    // Under a budget, a GPU gets few and wide panels.
    const Index wanted = std::max(share, std::min(chase.order + step - 1, tuned.least_gpu_vector_panel));
    panel_width = affordable_columns(wanted, step, column_bytes, chase.has_diamonds() ? 7 : 5);
  } else {
    panel_width = affordable_columns(share, step, column_bytes, 5 * std::max(capacity.cpus, capacity.streams));
  }
  // Ranks and GPUs cannot take over each other's panels, so each gets as many.
  const Index holders = std::max<Index>(all_gpus(), job().ranks().count());
  if (holders > 1 && chase.order > 0)
    panel_width = round_up(ceil_div(chase.order, round_up(ceil_div(chase.order, panel_width), holders)), step);
  Index room = room_for_temporaries() / 4 * 3 - chase.bundle_bytes();
  Index each = panel_bytes();
  // The kernel for diamonds fills a GPU only with thousands of columns at once.
  if (chase.has_diamonds() && all_gpus() == 1 && chase.order > tuned.shared_scratch_order) {
    shared_scratch = affordable_columns(std::min(panel_width, tuned.shared_scratch_columns), step, column_bytes, 12);
    room = room_for_temporaries() / 8 * 7 - chase.bundle_bytes() - shared_scratch * column_bytes;
    each = panel_width * column_bytes;
  }
  // Each further group of panels would send all reflectors to all ranks and GPUs again.
  panels_at_once =
      std::min(std::max<Index>(room / each, 1) * holders, on_gpu || holders > 1 ? chase.order + 1 : 2 * workers);
}

void VectorPlan::require_room_on_ranks(const ChasePlan& chase, double kept_bytes) const {
  const Index ranks = job().ranks().count();
  if (ranks == 1) return;
  const Index panels = std::min(panels_at_once, ceil_div(chase.order, panel_width));
  // Every rank gets all leaves of divide and conquer, and a table for each level.
  const Index tree_bytes = height * (2 * leaf_size * element_bytes + Index{128} * std::ilogb(height));
  const Index own =
      ceil_div(panels, ranks) * panel_bytes() + chase.bundle_bytes() + tree_bytes + room_for_temporaries();
  require_room_for_temporaries(kept_bytes + (all_gpus() > 0 ? 0 : volume(ranks, own)), "the back-transformation");
}

}  // namespace starla::core
