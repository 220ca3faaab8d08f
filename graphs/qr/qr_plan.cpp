#include "graphs/qr/qr_plan.hpp"

#include <bit>

#include "tasks/room.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

/// The rows of a panel that stay in a GPU's registers, or near a core's cache.
Index fast_panel_rows(Index element_bytes) {
  if (!has_full_gpus()) return tuning().cpu_qr_rows;
  return tuning().gpu_qr_column_bytes / std::max<Index>(element_bytes, sizeof(float));
}

Index widest_panel(Index order, Index element_bytes) {
  const Index panels = element_bytes == sizeof(float) ? tuning().fp32_qr_panels : tuning().qr_panels;
  const auto in_proportion = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(order / panels)));
  return std::min({order, std::max(in_proportion, tuning().narrow_qr_panel), tuning().wide_qr_panel});
}

Index qr_tiling_for(Op op, Shape matrix, Index element_bytes, std::optional<Index> given) {
  const FootprintOf footprint = [=](Index tile) { return QrPlan(matrix, op, tile, element_bytes, true).footprint(); };
  return checked_tile(matrix, element_bytes,
                      given ? *given : tile_for_sweeps(matrix, element_bytes, tuning().large_tile, footprint),
                      footprint);
}

}  // namespace

QrPlan::QrPlan(Shape matrix, Op op, Index tile_size, Index element_bytes, bool keeps_q)
    : shape(matrix.under(op)), sweeps{op, shape, tile_size, element_bytes} {
  const Index order = std::max<Index>(std::min(shape.rows, shape.cols), 1);
  // Each level of the tree must at least halve the rows.
  const Index least_group = tile_size >= 2 * shape.cols ? 1 : 2 * ceil_div(shape.cols, tile_size);
  group = std::max({least_group, ceil_div(4 * shape.cols, tile_size), fast_panel_rows(element_bytes) / tile_size});
  const Index least_panel =
      std::min<Index>({widest_panel(order, element_bytes), tuning().least_qr_panel, std::max<Index>(tile_size, 2)});
  for (sweeps.panel = widest_panel(order, element_bytes);;) {
    sweeps.shape.rows = std::min(shape.rows, group * tile_size);
    if (keeps_q) sweeps.store_reflectors();
    if (leaves_room_to_stream(footprint(), workspace()) || (group == least_group && sweeps.panel == least_panel)) break;
    if (group > least_group)
      group = std::max(least_group, group / 2);
    else
      sweeps.panel = std::max(least_panel, sweeps.panel / 2);
  }
  // A, its reflectors and Q are each that large.
  sweeps.streams_reflectors = all_gpus() > 0 && 3 * reflector_bytes() > static_cast<double>(room_on_gpus());
}

double QrPlan::multiply_adds() const {
  const Index order = std::min(shape.rows, shape.cols);
  return volume(shape.rows, shape.cols, order) - volume(order, order, order) / 3;
}

void QrPlan::require_room() const {
  core::require_room(footprint());
  require_room_for_temporaries(std::max(reflector_bytes(), static_cast<double>(workspace())), "the reflectors");
}

Index tile_for_sweeps(Shape matrix, Index element_bytes, Index most, const FootprintOf& footprint) {
  const auto [length, width] = matrix.under(op_to_make_tall(matrix));
  const auto is_roomy = [&](Index size) {
    return fits({8 * footprint(size).task_bytes, footprint(size).shared_bytes});
  };
  Index tile = default_tile(matrix, element_bytes, footprint);
  // A GPU updates a tile with a narrow panel in less time than a task takes, unless the tile is large.
  while (all_gpus() > 0 && 2 * tile <= most && 2 * tile * all_gpus() < length && is_roomy(2 * tile)) tile *= 2;
  // A long tile is a whole group of the tree.
  for (Index rows = fast_panel_rows(element_bytes); rows > tile; rows /= 2) {
    const bool is_skinny = width <= (has_full_gpus() ? rows / 16 : skinny_width) &&
                           rows * width * element_bytes <= tuning().long_qr_tile_bytes;
    if (is_skinny && rows * parallel_tasks() < 2 * length && is_roomy(rows)) return rows;
  }
  return tile;
}

Index qr_tiling(Shape matrix, Index element_bytes, std::optional<Index> given) {
  return qr_tiling_for(Op::none, matrix, element_bytes, given);
}

Index tall_qr_tiling(Shape matrix, Index element_bytes, std::optional<Index> given) {
  return qr_tiling_for(op_to_make_tall(matrix), matrix, element_bytes, given);
}

}  // namespace starla::core
