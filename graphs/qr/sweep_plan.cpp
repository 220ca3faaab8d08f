#include "graphs/qr/sweep_plan.hpp"

#include "graphs/base/probes.hpp"
#include "graphs/base/turns.hpp"
#include "tasks/room.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

/// Panels of a matrix in 16 bits are factored in FP32.
Index arithmetic_bytes(Index element_bytes) { return std::max<Index>(element_bytes, sizeof(float)); }

}  // namespace

void SweepPlan::store_reflectors() {
  const Index widest = element_bytes == sizeof(float) ? tuning().fp32_reflector_block : tuning().reflector_block;
  block = affordable_columns(columns_in_turn(widest, shape.cols), panel, shape.rows * element_bytes, 16);
}

Index SweepPlan::workspace(Shape part) const {
  // Two reflections are alive, each with a panel and a row of products. 16-bit storage adds an FP32 panel.
  const Index wide_bytes = arithmetic_bytes(element_bytes);
  const Index length = std::max(part.rows, part.cols);
  return length * panel * (3 * element_bytes + wide_bytes * (element_bytes < wide_bytes ? 2 : 1)) +
         (4 * panel * panel + 2 * length * block) * wide_bytes;
}

Footprint SweepPlan::footprint(bool side_by_side) const {
  const Index edge = std::min(tile_size, std::max(shape.rows, shape.cols));
  const Index tile = std::min(tile_size, shape.rows) * std::min(tile_size, shape.cols) * element_bytes;
  const Index products = 2 * panel * std::max(edge, panel) * arithmetic_bytes(element_bytes);
  const Index panel_bytes = std::max(shape.rows, panel) * panel * arithmetic_bytes(element_bytes);
  const Index probes = 2 * edge * probe_count * Index{sizeof(Complex<double>)};  // of a check
  return {tile + std::max({probes, products + (side_by_side ? 2 * panel_bytes : 0), 2 * block * edge * element_bytes}),
          3 * panel_bytes + 2 * shape.rows * block * element_bytes};
}

}  // namespace starla::core
