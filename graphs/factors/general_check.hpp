#pragma once

#include "graphs/factors/general_factor.hpp"
#include "graphs/factors/refinement.hpp"
#include "graphs/lu/lu_check.hpp"

namespace starla::core {

/// Checks the factor of a square A with this Frobenius norm. An LU is compared with A, which uses the LU up. A QR is
/// judged by a solve with a random right side. So is an LU that is stable only in the units of its equilibration.
template <class T>
double factor_ratio(const Matrix<T>& a, long double norm, GeneralFactor<T>& factor, std::uint64_t seed) {
  std::optional<double> by_solve;
  if (!factor.has_lu() || factor.lu().scales_rows()) {
    const Vectors<T> b({a.rows(), 1}, a.tile_size());
    fill_random(b, ~seed);
    by_solve = check_ratio<T>(factor.start_solve(as_matrix(b), as_matrix(b.another())).accuracy.get(), a.rows());
  }
  if (!factor.has_lu()) return *by_solve;
  const std::vector<Index> pivots = factor.lu().pivots();
  const double by_product = lu_ratio(a, norm, std::move(factor.lu()).unscaled(), pivots, seed);
  return by_solve && *by_solve < by_product ? *by_solve : by_product;
}

}  // namespace starla::core
