#include "graphs/svd/plan.hpp"

#include "graphs/band/dense_to_band.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {

SvdPlan::SvdPlan(Shape matrix, Index tile_size, Index element_bytes, VectorKind kind)
    : op(op_to_make_tall(matrix)),
      shape(matrix.under(op)),
      band{op, shape, tile_size, element_bytes},
      chase(shape.cols, tile_size, element_bytes, kind),
      bisection(shape.cols) {
  const bool wants_vectors = kind != VectorKind::none;
  // Beyond 5/3, a QR first saves flops (Chan, 1982).
  if (3 * shape.rows >= 5 * shape.cols && shape.cols > 0) {
    qr.emplace(matrix, op, tile_size, element_bytes, wants_vectors);
    band.shape.rows = shape.cols;
  }
  // The strips are a copy, and the reflectors take as much again.
  const bool stays_on_gpus = volume(shape.rows, shape.cols, (wants_vectors ? 4 : 3) * element_bytes) <
                             volume(all_gpus(), room_for_temporaries());
  if (stays_on_gpus && element_bytes > 2) {
    strips.emplace(band.shape, false, chase.width, tile_size, element_bytes);
    if (!fits(strips->footprint())) strips.reset();
  }
  band.panel = wants_vectors || strips ? chase.width : widest_band(band.shape, element_bytes, chase.width);
  while (band.panel > chase.width && !leaves_room_to_stream(footprint(), band_workspace())) band.panel /= 2;
  if (!wants_vectors) return;
  band.store_reflectors();
  vectors.emplace(chase);
  const double bytes = reflector_bytes() + volume(shape.rows + 3 * shape.cols, shape.cols, element_bytes);
  stream_vectors(all_gpus() > 0 && bytes > volume(all_gpus(), room_for_temporaries() - chase.bundle_bytes()));
}

void SvdPlan::stream_vectors(bool streams) {
  band.streams_reflectors = chase.streams_reflectors = streams;
  if (qr) qr->sweeps.streams_reflectors = streams;
}

double SvdPlan::reflector_bytes() const {
  return volume(shape.rows + (qr ? 2 : 1) * shape.cols, shape.cols, band.element_bytes);
}

Footprint SvdPlan::footprint() const {
  Footprint all = band.footprint().then(qr ? qr->footprint() : Footprint{});
  all = all.then({0, chase.band_bytes(band.panel) + chase.bundle_bytes() / 2});
  return vectors ? all.then({0, chase.bundle_bytes() + vectors->panel_bytes()}) : all;
}

void SvdPlan::require_room() const {
  core::require_room(footprint());
  const auto workspace = static_cast<double>(std::max(band_workspace(), qr ? qr->workspace() : 0));
  if (all_gpus() == 0) job().guard([&] { job().host_memory().require(workspace, "the SVD"); });
  if (!vectors) return;
  require_room_for_temporaries(reflector_bytes(), "the reflectors");
  const double factor_bytes = volume(shape.rows + shape.cols, shape.cols, band.element_bytes);
  vectors->require_room_on_ranks(chase, 1.25 * reflector_bytes() + factor_bytes);
}

double SvdPlan::multiply_adds() const {
  const double cube = volume(shape.cols, shape.cols, shape.cols);
  const double tall = volume(shape.rows, shape.cols, shape.cols);
  const double dense = qr ? tall + cube : 2 * tall - 2 * cube / 3;
  if (vectors) return 2 * dense + 6 * cube;
  constexpr Index bisection_cost = 1000;  // for each pair of a value and an entry
  return dense + volume(shape.cols, shape.cols,
                        (band.panel > chase.width ? 4 * band.panel : 0) + 4 * chase.width + bisection_cost);
}

static Index tiling(Shape matrix, Index element_bytes, std::optional<Index> given, VectorKind vectors) {
  const FootprintOf footprint = [=](Index tile) { return SvdPlan(matrix, tile, element_bytes, vectors).footprint(); };
  const Index largest = vectors != VectorKind::none ? tuning().large_tile : tuning().tile;
  const Index tile = given ? *given : tile_for_sweeps(matrix, element_bytes, largest, footprint);
  return checked_tile(matrix, element_bytes, tile, footprint);
}

Index svd_tiling(Shape matrix, Index element_bytes, std::optional<Index> given) {
  return tiling(matrix, element_bytes, given, VectorKind::none);
}

Index svd_vectors_tiling(Shape matrix, Index element_bytes, std::optional<Index> given) {
  return tiling(matrix, element_bytes, given, VectorKind::complex);
}

}  // namespace starla::core
