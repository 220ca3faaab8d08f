#pragma once

#include "graphs/base/diagonal.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/base/norms.hpp"
#include "graphs/base/row_check.hpp"

namespace starla::core {

/// Remembers enough of a Hermitian A to judge what is computed in its place. Each result is a residual over its
/// rounding-error bound, and the worse of two: one in Frobenius norms except for the 2-norm ‖A‖₂, and one that sees the
/// small rows.
template <class T> class CholeskyCheck {
 public:
  CholeskyCheck(const Matrix<T>& a, long double norm, std::uint64_t seed)
      : seed_(seed),
        scale_(reciprocal_scale(norm)),
        unit_(growth<T>(a.rows()) * epsilon<T>),
        z_(random_probes<T>(a.rows(), a.tile_size(), seed)),
        az_(multiply(a, {.part = Part::hermitian}, scale_, z_)),
        norm_(probed_norm(az_)),
        norm2_(error_ratio(probed_norm(multiply(a, {.part = Part::hermitian}, scale_, az_)), norm_)),
        weights_(to_unit_diagonal(a)),
        wz_(weighted_probes<T>(weights_, a.tile_size(), seed)),
        awz_(multiply(a, {.part = Part::hermitian}, scale_, wz_)) {}

  /// A − L·Lᴴ over n·ε·‖A‖, and row by row over n·ε·|L|·|Lᴴ|.
  double of_factor(const Matrix<T>& l) const {
    const Probes<T> half = multiply(l, {Op::adjoint, Part::lower}, std::sqrt(scale_), z_);
    const double error = probed_distance(multiply(l, {Op::none, Part::lower}, std::sqrt(scale_), half), az_);
    return worse_ratio(error_ratio(error, unit_ * norm_), rowwise_ratio<T>(triangles(l), wz_, awz_, seed_));
  }

  /// ‖I − X·A‖ / (n·ε·‖A‖₂·‖X‖), also in the units that give A a unit diagonal.
  double of_inverse(const Matrix<T>& x, long double x_norm) const {
    const double error = probed_distance(multiply(x, {}, 1 / scale_, az_), z_);
    const Scales roots = reciprocals(weights_);
    const Probes<T> scaled_x = weighted(roots, multiply(x, {}, 1 / scale_, weighted(roots, z_)));
    const double scaled_error = probed_distance(weighted(roots, multiply(x, {}, 1 / scale_, awz_)), z_);
    return worse_ratio(
        error_ratio(error, unit_ * norm2_ * static_cast<double>(x_norm / scale_)),
        error_ratio(scaled_error, unit_ * probed_norm(weighted(weights_, awz_)) * probed_norm(scaled_x)));
  }

  /// Keeps what of_solution needs to know of B, which the solve overwrites.
  struct RightSide {
    double scale;
    Probes<T> probed;         ///< Bᴴ·Z
    Probes<T> weights, sums;  ///< W, which mixes the columns, and B·W
  };
  RightSide remember(const Matrix<T>& b, long double norm) const {
    const double scale = reciprocal_scale(norm);
    const Probes<T> weights = weighted_probes<T>(column_weights(b, scale), b.tile_size(), seed_);
    return {scale, multiply(b, {.op = Op::adjoint}, scale, z_), weights, multiply(b, {}, scale, weights)};
  }
  /// B − A·X over n·ε·‖A‖₂·‖X‖. A is gone, so the rows are judged in two steps: L against A, and X against L.
  double of_solution(const Matrix<T>& l, const Matrix<T>& x, long double x_norm, const RightSide& b) const {
    const double x_scale = b.scale / scale_;
    const double error = probed_distance(multiply(x, {.op = Op::adjoint}, x_scale, az_), b.probed);
    std::vector<ProbedFactor<T>> factors = triangles(l);
    factors.insert(factors.begin(), {x, {}, x_scale});
    return worse_ratio(error_ratio(error, unit_ * norm2_ * static_cast<double>(x_norm * x_scale)),
                       worse_ratio(of_factor(l), rowwise_ratio(factors, b.weights, b.sums, seed_)));
  }

 private:
  Scales to_unit_diagonal(const Matrix<T>& a) const {
    Lengths roots = magnitudes(diagonal_of(a));
    for (long double& entry : roots) entry = std::sqrt(entry * scale_);
    return unit_scales<double>(roots);
  }
  std::vector<ProbedFactor<T>> triangles(const Matrix<T>& l) const {
    return {{l, {Op::adjoint, Part::lower}, std::sqrt(scale_)}, {l, {Op::none, Part::lower}, std::sqrt(scale_)}};
  }
  static Probes<T> weighted(const Scales& weights, const Probes<T>& z) {
    Probes<T> y(z.shape(), z.tile_size());
    scale(Side::left, weights, z, y);
    return y;
  }

  std::uint64_t seed_;
  double scale_, unit_;
  Probes<T> z_, az_;
  double norm_, norm2_;  ///< estimates, for scale·A
  Scales weights_;       ///< W, with which scale·W·A·W has a diagonal near 1
  Probes<T> wz_, awz_;
};

}  // namespace starla::core
