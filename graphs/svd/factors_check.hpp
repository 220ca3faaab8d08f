#pragma once

#include <vector>

#include "codelets/elementwise/scale.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/base/equilibration.hpp"
#include "graphs/base/norms.hpp"
#include "graphs/base/probes.hpp"
#include "graphs/base/vectors.hpp"
#include "graphs/svd/factors.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

/// ‖I − op(X)ᴴ·op(X)‖ over nε. Errors of ε in all entries have a Frobenius norm of nε, so where √n stands for n the
/// norm is the spectral one, by power iteration.
template <class T> double orthogonality_ratio(const Matrix<T>& x, Op op, Index order, std::uint64_t seed) {
  const Index count = x.shape().under(op).cols;
  if (count == 0) return 0;
  const int steps = growth<T>(order) < static_cast<double>(order) ? 5 : 1;
  Probes<T> z = random_probes<T>(count, x.tile_size(), seed);
  double error = 0;
  double length = 1;
  for (int step = 0; step < steps && length > 0; ++step) {
    const Probes<T> y = multiply(x, {.op = opposite(op)}, 1, multiply(x, {.op = op}, 1, z));
    add({1, -1}, z, y);
    const double before = std::exchange(length, probed_norm(y));
    error = length / before;
    z = y;
  }
  return error / (growth<T>(order) * epsilon<T>);
}

/// ‖A·V − U·Σ‖ over nε‖A‖, or its like for a wide A. `a` may have been scaled by a power of two from the norm `norm`.
template <class T>
double image_ratio(const Matrix<T>& a, long double norm, const std::vector<long double>& values,
                   const Factors<T>& factors, std::uint64_t seed) {
  if (values.empty() || norm == 0) return 0;
  const Op op = a.rows() >= a.cols() ? Op::none : Op::adjoint;
  const auto left = factors.of(Side::left, op);
  const auto right = factors.of(Side::right, op);
  const long double own_norm = norms_of(a).squares.root();
  const double scale = reciprocal_scale(own_norm);
  const Probes<T> z = random_probes<T>(std::ssize(values), a.tile_size(), seed);
  const Probes<T> image = multiply(a, {.op = op}, scale, multiply(right.matrix, {.op = right.op}, 1, z));
  Scales sigma;
  for (const long double value : values) sigma.push_back(static_cast<double>(value / norm * own_norm * scale));
  core::scale(Side::left, sigma, z, z);
  return probed_distance(image, multiply(left.matrix, {.op = left.op}, 1, z)) / static_cast<double>(own_norm * scale) /
         (growth<T>(std::max(a.rows(), a.cols())) * epsilon<T>);
}

/// Judges factors by a product that it takes from A beforehand.
template <class T> class FactorsCheck {
 public:
  FactorsCheck(const Matrix<T>& a, long double norm, std::uint64_t seed)
      : shape_(a.shape()),
        op_(a.rows() >= a.cols() ? Op::none : Op::adjoint),
        norm_(norm),
        scale_(reciprocal_scale(norm)),
        z_(random_probes<T>(shape_.under(op_).cols, a.tile_size(), seed)),
        product_(multiply(a, {.op = op_}, scale_, z_)) {}

  /// ‖A − U·Σ·Vᴴ‖ over nε‖A‖. Of fewer than all triplets, the part of that error which they can see.
  double of(const std::vector<long double>& values, const Factors<T>& factors) const {
    if (values.empty() || norm_ == 0) return 0;
    const auto left = factors.of(Side::left, op_);
    const auto right = factors.of(Side::right, op_);
    const Probes<T> weights = multiply(right.matrix, {.op = opposite(right.op)}, 1, z_);
    Numbers scaled;
    for (const long double value : values) scaled.emplace_back(static_cast<double>(value * scale_));
    const Vectors<Wide<T>> sigma = upload(HostMatrix<Wide<T>>::column_of(scaled), z_.tile_size());
    weights.for_each_index(
        [&](Index i, Index j) { submit({}, Scale<Wide<T>>{Side::left}, sigma[i], weights(i, j), weights(i, j)); });
    const bool is_whole = std::ssize(values) == z_.rows();
    const double error = is_whole
                             ? probed_distance(product_, multiply(left.matrix, {.op = left.op}, 1, weights))
                             : probed_distance(multiply(left.matrix, {.op = opposite(left.op)}, 1, product_), weights);
    return error / static_cast<double>(norm_ * scale_) / (growth<T>(std::max(shape_.rows, shape_.cols)) * epsilon<T>);
  }

 private:
  Shape shape_;
  Op op_;
  long double norm_;
  double scale_;
  Probes<T> z_, product_;
};

}  // namespace starla::core
