// The first stage with delayed updates (Wang et al., 2025). A narrow panel only reads the trailing matrix, and the
// updates of several panels are one GEMM.
#pragma once

#include "graphs/band/compact_band.hpp"
#include "graphs/band/strip_plan.hpp"
#include "graphs/qr/block_reflectors.hpp"

namespace starla::core {

/// op(A) = Q·[band; 0]·Pᴴ, or A = Q·band·Qᴴ for a Hermitian A.
template <class T> struct StripReduction {
  CompactBand<T> band;
  BlockReflectors<T> q, p;
};

/// Reduces A to a band, and discards its tiles. Only the lower triangle of a Hermitian A is read. `reflectors` says how
/// the reflectors are stored.
template <class T>
StripReduction<T> reduce_by_strips(const Matrix<T>& a, const StripPlan& plan, const SweepPlan& reflectors,
                                   const ChasePlan& chase);

}  // namespace starla::core
