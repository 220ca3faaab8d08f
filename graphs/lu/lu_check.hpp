#pragma once

#include "graphs/base/probes.hpp"
#include "graphs/lu/lu.hpp"

namespace starla::core {

/// ‖P·A − L·U‖ / (n·ε·‖A‖), in Frobenius norms. It waits.
template <class T>
double lu_ratio(const Matrix<T>& a, long double norm, const Matrix<T>& packed, const std::vector<Index>& pivots,
                std::uint64_t seed) {
  const double scale = reciprocal_scale(norm);
  const Probes<T> z = random_probes<T>(a.cols(), a.tile_size(), seed);
  const Probes<T> paz = multiply(a, {}, scale, z);
  permute_rows(row_sources(pivots, Op::none), paz, paz);
  const Probes<T> luz =
      multiply(packed, {.part = Part::unit_lower}, 1, multiply(packed, {.part = Part::upper}, scale, z));
  return error_ratio(probed_distance(luz, paz), growth<T>(a.rows()) * epsilon<T> * static_cast<double>(norm * scale));
}

/// ‖I − A·X‖ / (n·ε·‖A‖·‖X‖), likewise.
template <class T>
double inverse_ratio(const Matrix<T>& a, long double a_norm, const Matrix<T>& x, long double x_norm,
                     std::uint64_t seed) {
  const double scale = reciprocal_scale(a_norm);
  const Probes<T> z = random_probes<T>(a.cols(), a.tile_size(), seed);
  return error_ratio(probed_distance(multiply(a, {}, scale, multiply(x, {}, 1 / scale, z)), z),
                     growth<T>(a.rows()) * epsilon<T> * static_cast<double>(a_norm * x_norm));
}

}  // namespace starla::core
