#pragma once

#include <vector>

#include "starla/operator.hpp"

namespace starla {

/// `automatic` takes the fastest method that is accurate. For a rank, it gives what `randomized` does. `gram` is fast,
/// and loses values under √ε·σ₁.
enum class SvdMethod { automatic, two_stage, gram, randomized };

struct SvdOptions {
  SvdMethod method = SvdMethod::automatic;
  std::optional<std::int64_t> rank = {};  ///< only so many of the largest triplets
  bool vectors = false;
  bool center = false;                   ///< subtract each column's mean, for a PCA of samples in rows
  std::optional<double> tolerance = {};  ///< for `randomized`, of a residual over its value; by default 1e-2
  std::int64_t max_passes = 500;
  std::optional<std::int64_t> tile = {};  ///< of the matrix that a direct method forms of an operator
  bool full_matrices = false;             ///< with vectors, square U and V
};

/// A ≈ U·diag(values)·Vᴴ. The factors are thin by default, and in FP32 for a matrix in 16 bits.
struct Svd {
  /// The terms of the check, each over its rounding-error bound.
  struct Ratios {
    double reconstruction = 0, orthogonality_u = 0, orthogonality_v = 0;
  };
  struct Centring {
    std::vector<std::complex<double>> means;
    std::vector<double> explained_variance;        ///< σ²/(rows − 1)
    std::vector<double> explained_variance_ratio;  ///< its share of the total
  };

  std::vector<double> values;  ///< descending
  std::optional<Matrix> u, vt;
  std::optional<Centring> centring;
  std::optional<Ratios> ratios;  ///< with vectors and Options::check

  /// Of `randomized`: the larger of ‖A·v − σ·u‖ and ‖Aᴴ·u − σ·v‖. A singular value of A lies that near to each value.
  std::vector<double> residuals;
  std::int64_t passes = 0;  ///< over A
  bool converged = true;
  Report report;
};

/// For any shape and precision. A matrix beyond the GPU's budget streams through it.
Svd svd(Matrix a, const SvdOptions& svd = {}, const Options& options = {});
/// With vectors, which go to `u` and `vt` and not to the result.
Svd svd_into(Matrix a, const ArrayView& u, const ArrayView& vt, const SvdOptions& svd = {},
             const Options& options = {});
/// All methods but `randomized` form the matrix.
Svd svd(const Operator& a, const SvdOptions& svd = {}, const Options& options = {});

}  // namespace starla
