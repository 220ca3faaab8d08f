// Each check gives the worse of two ratios: that of Frobenius norms, and that of the worst row. They wait.
#pragma once

#include "graphs/base/row_check.hpp"
#include "graphs/lu/lu.hpp"

namespace starla::core {

/// P·A − L·U over n·ε·‖A‖, and over n·ε·|L|·|U|.
template <class T>
double lu_ratio(const Matrix<T>& a, long double norm, const Matrix<T>& packed, const std::vector<Index>& pivots,
                std::uint64_t seed) {
  const double scale = reciprocal_scale(norm);
  const auto times_pa = [&](const Probes<T>& z) {
    Probes<T> paz = multiply(a, {}, scale, z);
    permute_rows(row_sources(pivots, Op::none), paz, paz);
    return paz;
  };
  const Probes<T> z = random_probes<T>(a.cols(), a.tile_size(), seed);
  const Probes<T> luz =
      multiply(packed, {.part = Part::unit_lower}, 1, multiply(packed, {.part = Part::upper}, scale, z));
  const double bound = growth<T>(a.rows()) * epsilon<T> * static_cast<double>(norm * scale);
  const Probes<T> weighted = weighted_probes<T>(column_weights(a, scale), a.tile_size(), seed);
  return worse_ratio(error_ratio(probed_distance(luz, times_pa(z)), bound),
                     rowwise_ratio<T>({{packed, {.part = Part::upper}, scale}, {packed, {.part = Part::unit_lower}}},
                                      weighted, times_pa(weighted), seed));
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
