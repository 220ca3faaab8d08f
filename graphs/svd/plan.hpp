// The plans of the two-stage SVD's stages. They follow from the shape and the capacity alone.
#pragma once

#include "graphs/band/strip_plan.hpp"
#include "graphs/dc/bisection.hpp"
#include "graphs/dc/vector_plan.hpp"
#include "graphs/qr/qr_plan.hpp"

namespace starla::core {

struct SvdPlan {
  SvdPlan(Shape matrix, Index tile_size, Index element_bytes, VectorKind kind = VectorKind::none);

  Op op;        ///< makes the matrix tall
  Shape shape;  ///< of op(A)

  std::optional<QrPlan> qr;  ///< if op(A) is first reduced to its R
  SweepPlan band;            ///< for vectors, it leaves the chase's narrow band at once
  /// A matrix that stays on the GPUs is reduced on strips, and `band` then only says how reflectors are stored.
  std::optional<StripPlan> strips;
  ChasePlan chase;
  BisectionPlan bisection;
  std::optional<VectorPlan> vectors;

  /// Sets whether the reflectors and the vectors stream, which they must if they do not all fit the GPUs.
  void stream_vectors(bool streams);

  Footprint footprint() const;
  double multiply_adds() const;
  /// Throws unless the budgets hold it.
  void require_room() const;

 private:
  double reflector_bytes() const;
  Index band_workspace() const { return std::max(band.workspace(band.shape), chase.band_bytes(band.panel)); }
};

Index svd_tiling(Shape matrix, Index element_bytes, std::optional<Index> given);
Index svd_vectors_tiling(Shape matrix, Index element_bytes, std::optional<Index> given);

}  // namespace starla::core
