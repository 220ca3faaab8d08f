#include "graphs/band/chase_plan.hpp"

#include "codelets/band/chase.hpp"
#include "codelets/band/narrow_band.hpp"
#include "graphs/base/turns.hpp"
#include "tasks/job.hpp"
#include "tasks/room.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

constexpr Index most_sweeps_per_task = 4096;
/// A reflector in blocked form takes so many times its length: V and V·T, each half zeros, and padding.
constexpr Index blocked_size = 5;

}  // namespace

ChasePlan::ChasePlan(Index matrix_order, Index tile_size, Index element_bytes, VectorKind vectors, bool hermitian)
    : order(matrix_order), arithmetic_bytes(std::max<Index>(element_bytes, sizeof(float))), is_hermitian(hermitian) {
  const bool on_gpu = has_full_gpus();
  const Index n = std::max<Index>(order, 1);
  const Index widest = element_bytes > 8 ? Chase<Complex<double>>::gpu_width : Chase<double>::gpu_width;
  width = on_gpu ? widest : std::min({widest, n, std::max<Index>(tile_size, 2)});
  if (!on_gpu && is_hermitian && vectors == VectorKind::none &&
      order <= tuning().narrow_band_order_per_core * parallel_tasks())
    width = std::min(width, tuning().narrow_band);
  // A GPU runs all overlapping sweeps in one kernel. On CPUs, each sweep needs a task and chunks of its own.
  const Index widths =
      std::max(std::min(n / width / parallel_tasks(4), tuning().most_chase_chunk), tuning().least_chase_chunk);
  chunk_columns = on_gpu ? ceil_div(n, 2) : width * widths;
  sweeps_per_task = on_gpu || n <= chunk_columns ? std::min(n, most_sweeps_per_task) : chunk_columns / width;
  if (vectors == VectorKind::none) return;
  if (on_gpu) way_back = job().capacity().has_fast_fp64_mma ? WayBack::in_diamonds : WayBack::in_blocks;
  is_complex = vectors == VectorKind::complex;
  bundle_sweeps = affordable_columns(columns_in_turn(std::min(tuning().bundle_sweeps, round_up(n, width)), n), width,
                                     sweep_bytes(), has_diamonds() ? 8 : 4);
  if (on_gpu) sweeps_per_task = bundle_sweeps;
}

Index ChasePlan::band_bytes(Index given_width) const {
  const Index chunks = band_storage(width, order + 2).size() + (width + 1) * std::min(order, most_sweeps_per_task);
  const NarrowBand<float> narrowing{order, given_width, width};
  const Index wide_band = given_width > width ? narrowing.storage().size() + narrowing.buffer().size() : 0;
  return (chunks + wide_band) * arithmetic_bytes + 3 * order * Index{sizeof(double)};
}

Index ChasePlan::sweep_bytes() const {
  if (way_back == WayBack::as_recorded) return 3 * vector_height() * arithmetic_bytes;
  // A diamond has 16 rows more than the band is wide, with those of N.
  const Index in_diamond = (is_complex ? 16 : 8) * (width + 16) / width;
  return vector_height() *
         (has_diamonds() ? 2 * (in_diamond + arithmetic_bytes) : (2 * blocked_size + 1) * arithmetic_bytes);
}

}  // namespace starla::core
