#pragma once

#include "graphs/factors/general_factor.hpp"
#include "graphs/factors/refinement.hpp"
#include "graphs/lu/lu_check.hpp"

namespace starla::core {

/// Checks the factor of a square A with this Frobenius norm. An LU is compared with A, which uses the LU up. A QR is
/// judged by a solve with a random right side.
template <class T>
double factor_ratio(const Matrix<T>& a, long double norm, GeneralFactor<T>& factor, std::uint64_t seed) {
  if (factor.has_lu()) {
    const std::vector<Index> pivots = factor.lu().pivots();
    return lu_ratio(a, norm, std::move(factor.lu()).unscaled(), pivots, seed);
  }
  const Vectors<T> b({a.rows(), 1}, a.tile_size());
  fill_random(b, ~seed);
  return check_ratio<T>(factor.start_solve(as_matrix(b), as_matrix(b.another())).accuracy.get(), a.rows());
}

}  // namespace starla::core
