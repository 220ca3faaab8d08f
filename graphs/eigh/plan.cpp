#include "graphs/eigh/plan.hpp"

#include "codelets/spectral/heevd.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {

EighPlan::EighPlan(Index matrix_order, Index tile_size, Index element_bytes, VectorKind kind, bool may_choose)
    : order(matrix_order),
      chase(order, tile_size, element_bytes, kind, true),
      strips({order, order}, true, chase.width, tile_size, element_bytes),
      reflectors{Op::none, {order, order}, tile_size, element_bytes, chase.width},
      bisection(order) {
  const bool wants_vectors = kind != VectorKind::none;
  const bool on_gpu = has_full_gpus();
  const Index whole = (2 * order * order + (on_gpu ? Heevd<float>::work_for(order).size() : 0)) * element_bytes;
  const Index limit = wants_vectors ? tuning().one_task_eigh_order : tuning().one_task_eigvalsh_order;
  const bool is_small =
      on_gpu ? volume(order, order, element_bytes) <= volume(limit, limit, sizeof(double)) : order <= limit;
  is_one_task = may_choose && is_small && fits({0, 2 * whole});
  if (!wants_vectors) return;
  reflectors.store_reflectors();
  vectors.emplace(chase);
  // The reflectors of both stages, the vectors, and their panels.
  stream_vectors(all_gpus() > 0 && volume(order, 3 * order, element_bytes) >
                                       volume(all_gpus(), room_for_temporaries() - chase.bundle_bytes()));
  has_whole_stedc = order <= tuning().one_task_stedc_order && all_gpus() <= 1 &&
                    fits({0, 12 * order * order * chase.arithmetic_bytes});
}

Footprint EighPlan::footprint() const {
  const Footprint all = strips.footprint().then(reflectors.footprint());
  const Footprint chasing{0, chase.band_bytes(chase.width) + chase.bundle_bytes() / 2};
  return all.then(chasing).then({0, vectors ? chase.bundle_bytes() + vectors->panel_bytes() : 0});
}

void EighPlan::require_room_for_stages() const {
  core::require_room(footprint());
  require_room_for_temporaries(std::max(strips.bytes() + static_cast<double>(strips.workspace()),
                                        vectors ? volume(order, order, strips.element_bytes) : 0),
                               "the eigensolver");
  // The reflectors of each stage fill a triangle, and their blocks reach a little beyond it.
  if (vectors) vectors->require_room_on_ranks(chase, 1.25 * volume(order, order, strips.element_bytes));
}

Index eigh_tiling(Shape matrix, Index element_bytes, std::optional<Index> given) {
  const FootprintOf footprint = three_tiles(matrix, element_bytes);
  Index tile = default_tile(matrix, element_bytes, footprint);
  // Large tiles make for few tasks on the way in and out, and allow wide strips.
  const Index large = tuning().large_tile;
  if (all_gpus() == 1 && matrix.rows > tuning().tile && fits(three_tiles(matrix, 8 * element_bytes)(large)))
    tile = large;
  return checked_tile(matrix, element_bytes, given.value_or(tile), footprint);
}

}  // namespace starla::core
