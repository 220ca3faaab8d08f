// These remember products of their inputs with a few random vectors, to judge what is computed in their place. All
// norms are Frobenius norms.
#pragma once

#include "graphs/svd/factors_check.hpp"

namespace starla::core {

template <class T> class QrCheck {
 public:
  QrCheck(const Matrix<T>& a, long double norm, std::uint64_t seed)
      : seed_(seed),
        order_(std::max(a.rows(), a.cols())),
        scale_(reciprocal_scale(norm)),
        norm_(static_cast<double>(norm * scale_)),
        z_(random_probes<T>(a.cols(), a.tile_size(), seed)),
        az_(multiply(a, {}, scale_, z_)),
        normal_(multiply(a, {.op = Op::adjoint}, scale_, az_)) {}

  /// The larger of ‖A − Q·R‖/‖A‖ and ‖I − QᴴQ‖, over n·ε.
  double of(const Matrix<T>& q, const Matrix<T>& r) const {
    const double error = probed_distance(multiply(q, {}, 1, multiply(r, {.part = Part::upper}, scale_, z_)), az_);
    const double loss = orthogonality_ratio(q, Op::none, order_, seed_);
    return std::isnan(loss) ? loss : std::max(error_ratio(error, unit() * norm_), loss);
  }
  /// ‖AᴴA − RᴴR‖ / (n·ε·‖A‖²)
  double of(const Matrix<T>& r) const {
    const Probes<T> rz = multiply(r, {.part = Part::upper}, scale_, z_);
    return error_ratio(probed_distance(multiply(r, {Op::adjoint, Part::upper}, scale_, rz), normal_),
                       unit() * norm_ * norm_);
  }

 private:
  double unit() const { return growth<T>(order_) * epsilon<T>; }

  std::uint64_t seed_;
  Index order_;
  double scale_, norm_;
  Probes<T> z_, az_, normal_;
};

template <class T> class LeastSquaresCheck {
 public:
  /// A null B stands for the identity, and has the norm 1.
  LeastSquaresCheck(const Matrix<T>& a, long double a_norm, const Matrix<T>* b, long double b_norm, std::uint64_t seed)
      : a_scale_(reciprocal_scale(a_norm)),
        b_scale_(reciprocal_scale(b_norm)),
        a_norm_(a_norm),
        b_norm_(b_norm),
        unit_(growth<T>(std::max(a.rows(), a.cols())) * epsilon<T>) {
    const Probes<T> az = multiply(a, {}, a_scale_, random_probes<T>(a.cols(), a.tile_size(), seed));
    normal_ = multiply(a, {.op = Op::adjoint}, a_scale_, az);
    right_ = b != nullptr ? multiply(*b, {.op = Op::adjoint}, b_scale_, az) : az;
  }

  /// ‖Aᴴ·(B − A·X)‖ / (n·ε·‖A‖·(‖A‖·‖X‖ + ‖B‖)), with `rcond` beside n·ε if singular values under it were left out.
  double of(const Matrix<T>& x, long double x_norm, double rcond) const {
    const double error = probed_distance(multiply(x, {.op = Op::adjoint}, b_scale_ / a_scale_, normal_), right_);
    return error_ratio(
        error, (unit_ + rcond) * static_cast<double>(a_norm_ * a_scale_ * (a_norm_ * x_norm + b_norm_) * b_scale_));
  }

 private:
  double a_scale_, b_scale_;
  long double a_norm_, b_norm_;
  double unit_;
  Probes<T> normal_, right_;
};

}  // namespace starla::core
