// The checks give the worse of two ratios: that of Frobenius norms, and that of the worst row. They wait.
#pragma once

#include "graphs/base/row_check.hpp"
#include "graphs/lu/lu.hpp"

namespace starla::core {

/// scale·P·A·Z.
template <class T>
Probes<T> multiply_permuted(const Matrix<T>& a, const std::vector<Index>& pivots, double scale, const Probes<T>& z) {
  Probes<T> paz = multiply(a, {}, scale, z);
  permute_rows(row_sources(pivots, Op::none), paz, paz);
  return paz;
}

/// P·A − L·U over n·ε·‖A‖.
template <class T>
double normwise_lu_ratio(const Matrix<T>& a, long double norm, const Matrix<T>& packed,
                         const std::vector<Index>& pivots, std::uint64_t seed) {
  const double scale = reciprocal_scale(norm);
  const Probes<T> z = random_probes<T>(a.cols(), a.tile_size(), seed);
  const Probes<T> luz =
      multiply(packed, {.part = Part::unit_lower}, 1, multiply(packed, {.part = Part::upper}, scale, z));
  const double bound = growth<T>(a.rows()) * epsilon<T> * static_cast<double>(norm * scale);
  return error_ratio(probed_distance(luz, multiply_permuted(a, pivots, scale, z)), bound);
}

/// P·A − L·U over n·ε·‖A‖, and over n·ε·|L|·|U|.
template <class T>
double lu_ratio(const Matrix<T>& a, long double norm, const Matrix<T>& packed, const std::vector<Index>& pivots,
                std::uint64_t seed) {
  const double scale = reciprocal_scale(norm);
  const double normwise = normwise_lu_ratio(a, norm, packed, pivots, seed);
  const Probes<T> weighted = weighted_probes<T>(column_weights(a, scale), a.tile_size(), seed);
  return worse_ratio(normwise,
                     rowwise_ratio<T>({{packed, {.part = Part::upper}, scale}, {packed, {.part = Part::unit_lower}}},
                                      weighted, multiply_permuted(a, pivots, scale, weighted), seed));
}

/// I − A·X over n·ε·‖A‖·‖X‖, and over n·ε·|A|·|X|.
template <class T>
double inverse_ratio(const Matrix<T>& a, long double a_norm, const Matrix<T>& x, long double x_norm,
                     std::uint64_t seed) {
  const double scale = reciprocal_scale(a_norm);
  const Probes<T> z = random_probes<T>(a.cols(), a.tile_size(), seed);
  const double error = probed_distance(multiply(a, {}, scale, multiply(x, {}, 1 / scale, z)), z);
  const Probes<T> weighted = weighted_probes<T>(column_weights(x, 1 / scale), a.tile_size(), seed);
  return worse_ratio(error_ratio(error, growth<T>(a.rows()) * epsilon<T> * static_cast<double>(a_norm * x_norm)),
                     rowwise_ratio<T>({{x, {}, 1 / scale}, {a, {}, scale}}, weighted, weighted, seed));
}

}  // namespace starla::core
