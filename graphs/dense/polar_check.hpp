#pragma once

#include "graphs/base/temporaries.hpp"
#include "graphs/cholesky/cholesky.hpp"
#include "graphs/svd/factors_check.hpp"
#include "tasks/sum.hpp"

namespace starla::core {

/// Judges polar factors by a product that it takes from A beforehand.
template <class T> class PolarCheck {
 public:
  PolarCheck(const Matrix<T>& a, long double norm, std::uint64_t seed)
      : seed_(seed),
        order_(std::max(a.rows(), a.cols())),
        scale_(reciprocal_scale(norm)),
        bound_(static_cast<double>(norm * scale_) * growth<T>(order_) * epsilon<T>),
        z_(random_probes<T>(a.cols(), a.tile_size(), seed)),
        az_(multiply(a, {}, scale_, z_)) {}

  /// The larger of ‖A − U·P‖/‖A‖ and ‖I − UᴴU‖, over n·ε. It is infinite unless P is semidefinite within that bound.
  double of(const Matrix<T>& u, const Matrix<T>& p) const {
    if (u.bytes() == 0) return 0;
    const double error = probed_distance(multiply(u, {}, 1, multiply(p, {}, scale_, z_)), az_);
    const double loss = orthogonality_ratio(u, u.rows() >= u.cols() ? Op::none : Op::adjoint, order_, seed_);
    if (std::isnan(loss) || !is_semidefinite(p)) return INFINITY;
    return std::max(error_ratio(error, bound_), loss);
  }

 private:
  bool is_semidefinite(const Matrix<T>& p) const {
    const Matrix<Wide<T>> shifted = temporary_copy<Wide<T>>(p);
    add({0, scale_}, shifted, shifted);
    shift(shifted, bound_ > 0 ? 30 * bound_ : 1);
    return read_sum(potrf(shifted)).first_failure == DiagonalStatistics::none;
  }

  std::uint64_t seed_;
  Index order_;
  double scale_, bound_;
  Probes<T> z_, az_;
};

}  // namespace starla::core
