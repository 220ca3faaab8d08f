#include "graphs/svd/plan.hpp"

#include <algorithm>

#include "codelets/band/narrow_band.hpp"
#include "tasks/runtime.hpp"

namespace starla::core {

SvdPlan::SvdPlan(Shape matrix, Index tile, Index element_bytes, bool vectors)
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
  const Index widest = vectors ? narrow : (on_gpu ? 1024 : (spills ? 256 : narrow));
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
  sweeps_per_task = on_gpu || n <= chunk_columns ? std::min<Index>(n, 4096) : chunk_columns / narrow;
  values_per_task = on_gpu ? 16384 : (cores < 8 || n <= 256 ? n : round_up(ceil_div(n, 2 * cores), 32));
  if (vectors) plan_vectors();
}

void SvdPlan::plan_vectors() {
  const Capacity& capacity = runtime().capacity();
  const bool on_gpu = capacity.gpus > 0;
  const Index ranks = runtime().ranks().count();
  const Index room = on_gpu ? capacity.gpu_tile_memory() : capacity.host_memory / 4;
  // The most columns, in whole steps, that take one share of the room.
  const auto widest = [&](Index most, Index step, Index column_bytes, Index shares) {
    const Index affordable = std::min(room / shares, Index{1800} << 20) / std::max<Index>(column_bytes, 1);
    return std::max(std::min(most, affordable) / step * step, step);
  };
  const Index height = panel_height() * stored_bytes;
  logged_width = widest(on_gpu ? 512 : 256, narrow, tallest_panel() * stored_bytes, 16);
  logged_sweeps = widest(std::min<Index>(on_gpu ? 2048 : 256, shape.cols), narrow, 5 * height, 9);
  if (on_gpu) sweeps_per_task = logged_sweeps;
  leaf_size = 260;
  const Index workers = (on_gpu ? capacity.gpus * capacity.streams : capacity.cpus) * ranks;
  const Index share = std::min<Index>(round_up(ceil_div(shape.cols, workers), 64), on_gpu ? 4096 : 384);
  // Narrow panels would leave a GPU waiting for its kernels' launches, so under a budget it gets few and wide ones.
  panel_width = on_gpu ? widest(std::max(share, std::min<Index>(shape.cols + 15, 1024)), 16, height, 5)
                       : widest(share, 16, height, 5 * capacity.cpus);
  const Index fitting = std::max<Index>((room / 4 * 3 - bundle_bytes()) / panel_bytes(), 1);
  panels_at_once = std::min(fitting * ranks, on_gpu ? shape.cols + 1 : 2 * workers);
  const double bytes = logged_bytes() + volume(shape.rows + 3 * shape.cols, shape.cols, stored_bytes);
  streams_vectors =
      on_gpu && bytes / static_cast<double>(ranks * capacity.gpus) > static_cast<double>(room - bundle_bytes());
}

double SvdPlan::logged_bytes() const {
  return volume(shape.rows + (group > 0 ? 2 : 1) * shape.cols, shape.cols, stored_bytes);
}

/// With the second one that it has while its vectors are formed.
Index SvdPlan::panel_bytes() const { return panel_height() * (9 * panel_width * stored_bytes / 4 + 128); }

/// Two bundles in blocks, and one as recorded.
Index SvdPlan::bundle_bytes() const { return 11 * logged_sweeps * panel_height() * stored_bytes; }

Index SvdPlan::workspace(Shape block) const {
  // Two reflections are alive, each with a panel and a row of products. 16-bit storage adds an FP32 panel.
  const Index panel = std::max(block.rows, block.cols) * wide;
  return panel * (3 * stored_bytes + arithmetic_bytes * (stored_bytes < arithmetic_bytes ? 2 : 1)) +
         (4 * wide * wide + 2 * std::max(block.rows, block.cols) * logged_width) * arithmetic_bytes;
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
  const Footprint values{tile + std::max(probes, products + (several_groups ? 2 * panel : 0)),
                         std::max(3 * panel, band_bytes())};
  if (logged_width == 0) return values;
  const Index block = tallest_panel() * logged_width * stored_bytes;
  return {
      std::max(values.task_bytes, tile + 2 * logged_width * edge * stored_bytes),
      std::max({values.shared_bytes + 2 * block, band_bytes() + bundle_bytes() / 2, bundle_bytes() + panel_bytes()})};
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
  if (logged_width > 0) return 2 * dense + 6 * cube;
  return dense + volume(shape.cols, shape.cols, (wide > narrow ? 4 * wide : 0) + 4 * narrow + 1000);
}

namespace {

Index tiling(Shape matrix, Index element_bytes, std::optional<Index> given, bool vectors) {
  const FootprintOf footprint = [=](Index tile) { return SvdPlan(matrix, tile, element_bytes, vectors).footprint(); };
  Index tile = given ? *given : default_tile(matrix, element_bytes, footprint);
  // A GPU updates a tile with a narrow panel in less time than a task takes, unless the tile is large.
  const Index devices = all_gpus();
  const auto suits = [&](Index size) {
    return size <= (vectors ? 4096 : 2048) && size * devices < std::max(matrix.rows, matrix.cols) &&
           fits({8 * footprint(size).task_bytes, footprint(size).shared_bytes});
  };
  while (!given && devices > 0 && suits(2 * tile)) tile *= 2;
  return checked_tile(matrix, element_bytes, tile, footprint);
}

}  // namespace

Index svd_tiling(Shape matrix, Index element_bytes, std::optional<Index> given) {
  return tiling(matrix, element_bytes, given, false);
}

Index svd_vectors_tiling(Shape matrix, Index element_bytes, std::optional<Index> given) {
  return tiling(matrix, element_bytes, given, true);
}

}  // namespace starla::core
