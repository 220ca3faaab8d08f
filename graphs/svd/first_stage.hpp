#pragma once

#include "graphs/band/gather_band.hpp"
#include "graphs/band/strips.hpp"
#include "graphs/svd/plan.hpp"

namespace starla::core {

/// From a dense matrix to the chase's band, in the way that the plan has chosen.
template <class T> StripReduction<Arithmetic<T>> first_stage(const Matrix<T>& a, const SvdPlan& plan) {
  if constexpr (!is_16_bit<T>) {
    if (plan.strips) return reduce_by_strips(a, *plan.strips, plan.band, plan.chase);
  }
  auto [band, q, p] = reduce_to_band(a, plan.band);
  return {gather_band(band, plan.chase), std::move(q), std::move(p)};
}

}  // namespace starla::core
