#pragma once

#include "graphs/base/norms.hpp"
#include "graphs/base/probes.hpp"

namespace starla::core {

/// Remembers enough of a Hermitian A to judge what is computed in its place. Each result is a
/// residual over its rounding-error bound, in Frobenius norms except for the 2-norm ‖A‖₂.
template <class T> class CholeskyCheck {
 public:
  CholeskyCheck(const Matrix<T>& a, long double norm, std::uint64_t seed)
      : scale_(reciprocal_scale(norm)),
        unit_(growth<T>(a.rows()) * epsilon<T>),
        z_(random_probes<T>(a.rows(), a.tile_size(), seed)),
        az_(multiply(a, {.part = Part::hermitian}, scale_, z_)),
        norm_(probed_norm(az_)),
        norm2_(error_ratio(probed_norm(multiply(a, {.part = Part::hermitian}, scale_, az_)), norm_)) {}

  /// ‖A − L·Lᴴ‖ / (n·ε·‖A‖)
  double of_factor(const Matrix<T>& l) const {
    const Probes<T> half = multiply(l, {Op::adjoint, Part::lower}, std::sqrt(scale_), z_);
    return error_ratio(probed_distance(multiply(l, {Op::none, Part::lower}, std::sqrt(scale_), half), az_),
                       unit_ * norm_);
  }

  /// ‖I − X·A‖ / (n·ε·‖A‖₂·‖X‖)
  double of_inverse(const Matrix<T>& x, long double x_norm) const {
    const double residual = probed_distance(multiply(x, {}, 1 / scale_, az_), z_);
    return error_ratio(residual, unit_ * norm2_ * static_cast<double>(x_norm / scale_));
  }

  /// What of_solution needs of B, which the solve overwrites.
  struct RightSide {
    double scale;
    Probes<T> probed;
  };
  RightSide remember(const Matrix<T>& b, long double norm) const {
    return {reciprocal_scale(norm), multiply(b, {.op = Op::adjoint}, reciprocal_scale(norm), z_)};
  }

  /// ‖B − A·X‖ / (n·ε·‖A‖₂·‖X‖)
  double of_solution(const Matrix<T>& x, long double x_norm, const RightSide& b) const {
    const double x_scale = b.scale / scale_;
    const double residual = probed_distance(multiply(x, {.op = Op::adjoint}, x_scale, az_), b.probed);
    return error_ratio(residual, unit_ * norm2_ * static_cast<double>(x_norm * x_scale));
  }

 private:
  double scale_, unit_;
  Probes<T> z_, az_;
  double norm_, norm2_;  ///< estimates, for scale·A
};

}  // namespace starla::core
