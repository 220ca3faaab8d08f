#include "graphs/svd/plan.hpp"

#include <algorithm>

#include "codelets/narrow_band.hpp"
#include "tasks/runtime.hpp"

namespace starla::core {

SvdPlan::SvdPlan(Shape matrix, Index tile, Index element_bytes)
    : op(matrix.rows >= matrix.cols ? Op::none : Op::adjoint),
      shape(matrix.under(op)),
      tile_size(tile),
      stored_bytes(element_bytes),
      arithmetic_bytes(std::max<Index>(element_bytes, 4)) {
  const Capacity& capacity = runtime().capacity();
  const bool on_gpu = capacity.gpus > 0;
  const Index n = std::max<Index>(shape.cols, 1);
  const Index cores = capacity.cpus * runtime().ranks().count();

  narrow = std::min({Index{element_bytes > 8 ? 32 : 64}, n, std::max<Index>(tile, 2)});
  const bool spills =
      !on_gpu && runtime().host_memory().has_scratch() && n * shape.rows * element_bytes > capacity.host_memory / 2;
  const Index widest = on_gpu ? 1024 : (spills ? 256 : narrow);
  for (wide = narrow; 2 * wide <= std::min(widest, n / 16);) wide *= 2;

  // Beyond 5/3, a QR first saves flops.
  const Index least_group = 2 * ceil_div(n, tile);
  if (3 * shape.rows >= 5 * n && shape.cols > 0)
    group = std::max({2 * least_group, ceil_div(on_gpu ? 32768 : 4096, tile)});
  while (!leaves_room_to_stream() && (group > least_group || wide > narrow)) {
    if (group > least_group)
      group = std::max(least_group, group / 2);
    else
      wide /= 2;
  }

  // A GPU runs all sweeps in flight in one kernel. On CPUs, each needs a task and chunks of its own.
  chunk_columns = on_gpu ? ceil_div(n, 2) : narrow * std::clamp<Index>(n / narrow / (4 * cores), 4, 32);
  sweeps_per_task = on_gpu ? std::min<Index>(n, 4096) : chunk_columns / narrow;
  values_per_task = on_gpu ? 16384 : (cores < 8 ? n : round_up(ceil_div(n, 2 * cores), 32));
}

Index SvdPlan::workspace(Shape block) const {
  // Two reflections are alive, each with a panel and a row of products. 16-bit storage adds an FP32 panel.
  const Index panel = std::max(block.rows, block.cols) * wide;
  return panel * (3 * stored_bytes + arithmetic_bytes * (stored_bytes < arithmetic_bytes ? 2 : 1)) +
         4 * wide * wide * arithmetic_bytes;
}

Index SvdPlan::tallest_panel() const { return group > 0 ? std::min(shape.rows, group * tile_size) : shape.rows; }

Index SvdPlan::band_bytes() const {
  const Index chunks = band_storage(narrow, shape.cols + 2).size() + (narrow + 1) * std::min<Index>(shape.cols, 4096);
  const NarrowBand<float> narrowing{shape.cols, wide, narrow};
  const Index wide_band = wide > narrow ? narrowing.storage().size() + narrowing.buffer().size() : 0;
  return (chunks + wide_band) * arithmetic_bytes + 3 * shape.cols * Index{sizeof(double)};
}

Index SvdPlan::largest_workspace() const { return std::max(workspace({tallest_panel(), shape.cols}), band_bytes()); }

Footprint SvdPlan::footprint() const {
  const Index edge = std::min(tile_size, shape.rows);
  const Index tile = edge * std::min(tile_size, shape.cols) * stored_bytes;
  const Index products = 2 * wide * std::max(edge, wide) * arithmetic_bytes;
  const Index panel = std::max(tallest_panel(), wide) * wide * arithmetic_bytes;
  // Groups run side by side, each with a panel of its own.
  const bool several_groups = group > 0 && shape.rows > group * tile_size;
  const Index probes = 2 * edge * 16 * 16;
  return {tile + std::max(probes, products + (several_groups ? 2 * panel : 0)), std::max(3 * panel, band_bytes())};
}

bool SvdPlan::leaves_room_to_stream() const {
  const Capacity& capacity = runtime().capacity();
  const Index room = capacity.gpus > 0 ? capacity.gpu_tile_memory() / 5 * 3 : capacity.host_memory / 4;
  return fits(footprint()) && largest_workspace() <= room;
}

double SvdPlan::multiply_adds() const {
  const double cube = volume(shape.cols, shape.cols, shape.cols);
  const double tall = volume(shape.rows, shape.cols, shape.cols);
  const double dense = group > 0 ? tall + cube : 2 * tall - 2 * cube / 3;
  return dense + volume(shape.cols, shape.cols, (wide > narrow ? 4 * wide : 0) + 4 * narrow + 1000);
}

Index svd_tiling(Shape matrix, Index element_bytes, std::optional<Index> given) {
  const FootprintOf footprint = [=](Index tile) { return SvdPlan(matrix, tile, element_bytes).footprint(); };
  return checked_tile(matrix, element_bytes, given ? *given : default_tile(matrix, element_bytes, footprint),
                      footprint);
}

}  // namespace starla::core
