// Checks that judge each row by the size of its own terms, so that no large row can hide the errors of a small one.
#pragma once

#include "graphs/base/equilibration.hpp"
#include "graphs/base/probes.hpp"

namespace starla::core {

/// Random probes whose rows have about these sizes.
template <class T> Probes<T> weighted_probes(const Scales& sizes, Index tile_size, std::uint64_t seed);

/// The root mean square of each row. It waits.
template <class W> Lengths probed_rows(const Matrix<W>& x);

/// Weights that bring the columns of scale·A to about one length, so that a sum of them hides none. It waits.
template <class T> Scales column_weights(const Matrix<T>& a, double scale) {
  Lengths lengths = ColumnNorms(a).get();
  for (long double& length : lengths) length *= scale;
  return unit_scales<double>(lengths);
}

/// op(scale·part of a matrix), as `multiply` takes it.
template <class T> struct ProbedFactor {
  Matrix<T> matrix;
  Transfer how = {};
  double scale = 1;
};

/// Applies the factors F₁, …, Fₖ in turn to the probes Z. It gives the largest difference between a row of that product
/// and of `expected`, over n·ε times that row of |Fₖ|·…·|F₁|·|Z|. More probes estimate those magnitudes. It waits.
template <class T>
double rowwise_ratio(const std::vector<ProbedFactor<T>>& factors, const Probes<T>& z, const Probes<T>& expected,
                     std::uint64_t seed);

/// The larger of two ratios, or NaN if either is.
inline double worse_ratio(double first, double second) { return std::isnan(second) ? second : std::max(first, second); }

}  // namespace starla::core
