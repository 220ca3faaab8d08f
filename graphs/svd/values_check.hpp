#pragma once

#include <vector>

#include "graphs/base/probes.hpp"

namespace starla::core {

/// Judges singular values by two moments that it takes from A beforehand, in two passes: Σσ² = ‖A‖²,
/// which is exact, and Σσ⁴ = ‖AᴴA‖², which is estimated and so is granted eight standard errors.
template <class T> class ValuesCheck {
 public:
  ValuesCheck(const Matrix<T>& a, long double norm, std::uint64_t seed)
      : norm_(norm),
        scale_(reciprocal_scale(norm)),
        unit_(is_16_bit<T> ? 1e-2 / 30 : std::sqrt(static_cast<double>(std::max(a.rows(), a.cols()))) * epsilon<T>) {
    const Probes<T> z = random_probes<T>(a.cols(), a.tile_size(), seed);
    gram_norm_ = probed_norm(multiply(a, {.op = Op::adjoint}, scale_, multiply(a, {}, scale_, z)));
  }

  /// The larger relative error of the moments' roots, over √n·ε, or over 1e-2/30 in 16 bits.
  double of(const std::vector<long double>& values) const {
    long double second = 0;
    long double fourth = 0;
    long double eighth = 0;
    for (const long double value : values) {
      const long double square = value * scale_ * value * scale_;
      second += square;
      fourth += square * square;
      eighth += square * square * square * square;
    }
    if (norm_ == 0) return second == 0 ? 0 : INFINITY;
    const long double exact = std::abs(std::sqrt(second) / (norm_ * scale_) - 1);
    const long double noise = 8 * std::sqrt(2 * eighth / probe_count);
    const long double estimated = (std::abs(gram_norm_ * gram_norm_ - fourth) - noise) / (4 * fourth);
    return static_cast<double>(std::max(exact, estimated)) / unit_;
  }

 private:
  long double norm_;
  double scale_, unit_;
  long double gram_norm_ = 0;
};

}  // namespace starla::core
