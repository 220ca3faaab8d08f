#pragma once

#include <numeric>

#include "graphs/base/diagonal.hpp"
#include "graphs/svd/factors_check.hpp"
#include "graphs/svd/values_check.hpp"

namespace starla::core {

/// Judges all eigenvalues of a Hermitian matrix by its trace, and their magnitudes as singular values.
template <class T> class EigenvaluesCheck {
 public:
  EigenvaluesCheck(const Matrix<T>& a, long double norm, std::uint64_t seed) : magnitudes_(a, norm, seed), norm_(norm) {
    for (const Number entry : diagonal_of(a)) trace_ += entry.real();
  }

  double of(const std::vector<long double>& values) const {
    const long double error = std::abs(std::accumulate(values.begin(), values.end(), -trace_));
    const double bound = static_cast<double>(values.size()) * epsilon<T>;
    return std::max(magnitudes_.of(values), error == 0 ? 0 : static_cast<double>(error / norm_) / bound);
  }

 private:
  ValuesCheck<T> magnitudes_;
  long double norm_, trace_ = 0;
};

/// Judges any eigenpairs of A·x = λ·B·x by products that it takes from A and B beforehand. B may have no rows, and
/// then stands for I.
template <class T> class EigenpairsCheck {
 public:
  EigenpairsCheck(const Matrix<T>& a, long double a_norm, const Matrix<T>& b, long double b_norm, std::uint64_t seed)
      : seed_(seed), a_norm_(a_norm), b_norm_(b.rows() > 0 ? b_norm : 1) {
    const Probes<T> z = random_probes<T>(a.rows(), a.tile_size(), seed);
    az_ = multiply(a, {}, reciprocal_scale(a_norm_), z);
    bz_ = b.rows() > 0 ? multiply(b, {}, reciprocal_scale(b_norm_), z) : z;
  }

  /// ‖A·X − B·X·Λ‖ over nε(‖A‖ + |λ|·‖B‖)·‖x‖, with the largest |λ| of the whole problem and the mean length of an x.
  double residual(const std::vector<long double>& values, long double largest, const Matrix<T>& x) const {
    if (values.empty() || a_norm_ == 0) return 0;
    const long double length = mean_length(x);
    const double shrink = reciprocal_scale(length);
    const Probes<T> weighted = multiply(x, {.op = Op::adjoint}, shrink, bz_);
    Scales lambda;
    for (const long double value : values)
      lambda.push_back(static_cast<double>(value * reciprocal_scale(a_norm_) / reciprocal_scale(b_norm_)));
    scale(Side::left, lambda, weighted, weighted);
    const long double bound = (a_norm_ + largest * b_norm_) * reciprocal_scale(a_norm_) * length * shrink;
    return probed_distance(multiply(x, {.op = Op::adjoint}, shrink, az_), weighted) / static_cast<double>(bound) /
           (growth<T>(x.rows()) * epsilon<T>);
  }

  /// ‖I − Xᴴ·B·X‖ over nε, from B's Cholesky factor. With a B, the bound grows with the cancellation in Lᴴ·X.
  double orthogonality(const Matrix<T>& x, const Matrix<T>& l) const {
    if (l.rows() == 0 || x.cols() == 0) return orthogonality_ratio(x, Op::none, x.rows(), seed_);
    const Probes<T> z = random_probes<T>(x.cols(), x.tile_size(), seed_);
    const Probes<T> y = multiply(l, {Op::adjoint, Part::lower}, 1, multiply(x, {}, 1, z));
    const double error =
        probed_distance(z, multiply(x, {.op = Op::adjoint}, 1, multiply(l, {.part = Part::lower}, 1, y)));
    return error / static_cast<double>(std::sqrt(b_norm_) * mean_length(x)) /
           (static_cast<double>(x.rows()) * epsilon<T>);
  }

 private:
  static long double mean_length(const Matrix<T>& x) { return norms_of(x).squares.root() / std::sqrt(x.cols()); }

  std::uint64_t seed_;
  long double a_norm_, b_norm_;
  Probes<T> az_, bz_;
};

}  // namespace starla::core
