// The plans of the Hermitian eigensolver's stages. They follow from the order and the capacity alone.
#pragma once

#include "graphs/band/strip_plan.hpp"
#include "graphs/dc/bisection.hpp"
#include "graphs/dc/vector_plan.hpp"
#include "graphs/qr/sweep_plan.hpp"

namespace starla::core {

struct EighPlan {
  /// Unless it `may_choose`, even a small matrix goes through the two stages.
  EighPlan(Index order, Index tile_size, Index element_bytes, VectorKind kind, bool may_choose = true);

  Index order;
  ChasePlan chase;
  StripPlan strips;
  SweepPlan reflectors;  ///< of the first stage
  BisectionPlan bisection;
  std::optional<VectorPlan> vectors;
  bool is_one_task = false;      ///< in one stage, whose chain of kernels is shorter
  bool has_whole_stedc = false;  ///< one task forms all vectors of the tridiagonal matrix, which then do not stream

  /// For reflectors and vectors that do not all fit the GPUs.
  void stream_vectors(bool streams) { reflectors.streams_reflectors = chase.streams_reflectors = streams; }

  Footprint footprint() const;
  /// With so many vectors.
  double multiply_adds(Index count) const { return volume(order, order, 2 * order / 3 + 1000 + 3 * count); }
  /// Throws unless the budgets hold it.
  void require_room() const {
    if (!is_one_task) require_room_for_stages();
  }
  void require_room_for_stages() const;
};

Index eigh_tiling(Shape matrix, Index element_bytes, std::optional<Index> given);

}  // namespace starla::core
