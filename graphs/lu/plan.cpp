#include "graphs/lu/plan.hpp"

#include <bit>

#include "codelets/lu/getrf.hpp"
#include "tasks/job.hpp"
#include "tasks/room.hpp"
#include "tasks/scopes.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

/// Beside a group of panels, a GPU needs room for the panel that passes it, for the next one, and for half a panel of
/// tiles that are on their way.
constexpr double passing_panels = 2.5;

Index fastest_width(Index order) {
  const Index widest = std::min(tuning().lu_panel, widest_lu_panel);
  if (has_full_gpus()) return all_gpus() == 1 ? widest : widest / 2;
  if (order <= widest) return order;
  return std::min(std::max(order / parallel_tasks(3) / 32 * 32, tuning().least_lu_panel), widest);
}

}  // namespace

LuPlan::LuPlan(Index matrix_order, Index tile, Index bytes_of_an_element)
    : order(matrix_order), tile_size(tile), element_bytes(bytes_of_an_element) {
  const Index shares =
      std::max<Index>(job().capacity().gpus > 0 ? job().capacity().streams : job().capacity().cpus, 4) + 3;
  const auto affordable =
      static_cast<std::uint64_t>(affordable_columns(widest_lu_panel, 1, order * element_bytes, shares));
  width =
      std::max<Index>(std::min({fastest_width(order), order, tile, static_cast<Index>(std::bit_floor(affordable))}), 1);
  const Index room = all_gpus() > 0 ? room_on_gpus() : room_for_temporaries() * job().ranks().count();
  const double fitting = static_cast<double>(room) / static_cast<double>(std::max<Index>(panel_bytes(), 1));
  group = std::clamp<Index>(static_cast<Index>(fitting - passing_panels), 1, std::max<Index>(panels(), 1));
}

Footprint LuPlan::footprint() const {
  const Index edge = std::min(tile_size, order);
  const Index tile = edge * edge * element_bytes;
  const Index row_table = order * (panels() + 1) * Index{sizeof(int)};
  return {std::max(panel_bytes() + tile, 3 * tile), panel_bytes() + row_table};
}

Index lu_tiling(Shape matrix, Index element_bytes, std::optional<Index> given) {
  const auto plan = [=](Index tile) { return LuPlan(matrix.rows, tile, element_bytes); };
  Index tile = given.value_or(square_tiling(matrix, element_bytes));
  // The factorisation overlaps its panels and not its tiles, so on one GPU large tiles only save the other stages
  // tasks.
  const Index large = tuning().large_tile;
  const bool is_resident = GpuOnlyScope::holds() && has_full_gpus() && all_gpus() == 1 && matrix.rows > large;
  if (!given && is_resident && fits({8 * plan(large).footprint().task_bytes})) tile = std::max(tile, large);
  const auto suits = [&](const LuPlan& p) {
    return fits(p.footprint()) && (!p.has_several_groups() || tile <= std::max(p.width, tuning().streamed_lu_tile));
  };
  while (!given && tile > tuning().least_tile && !suits(plan(tile))) tile /= 2;
  return checked_tile(matrix, element_bytes, tile, [&](Index size) { return plan(size).footprint(); });
}

}  // namespace starla::core
