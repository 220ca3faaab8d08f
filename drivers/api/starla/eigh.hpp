// Dense Hermitian eigenproblems.
#pragma once

#include <utility>
#include <vector>

#include "starla/cholesky.hpp"

namespace starla {

/// At most one subset may be given.
struct EighOptions {
  bool vectors = false;
  /// The first and the last value, counted from 0 in ascending order.
  std::optional<std::pair<std::int64_t, std::int64_t>> subset_by_index = {};
  /// The values above the first bound, and not above the second. The bounds may be infinite.
  std::optional<std::pair<double, double>> subset_by_value = {};
};

struct Eigh {
  /// The terms of the check, each over its rounding-error bound.
  struct Ratios {
    double residual = 0, orthogonality = 0;
  };

  std::vector<double> values;  ///< ascending
  std::optional<Matrix> vectors;  ///< a column for each, with Xᴴ·X = I or Xᴴ·B·X = I; in FP32 for a matrix in 16 bits
  std::optional<Ratios> ratios;  ///< with vectors and Options::check
  Report report;
};

/// A·x = λ·x for a Hermitian A. A matrix beyond the GPU's budget streams through it.
Eigh eigh(Matrix a, const EighOptions& eigh = {}, const Options& options = {});
/// A·x = λ·B·x, where B is positive definite and has the precision of A.
Eigh eigh(Matrix a, Matrix b, const EighOptions& eigh = {}, const Options& options = {});
/// The same for a B that is factored already, as in a self-consistent loop. A stored factor is the L of B = L·Lᴴ in its
/// lower triangle, or the U of B = Uᴴ·U in its upper one. Its other triangle is not used.
Eigh eigh(Matrix a, const Cholesky& b, const EighOptions& eigh = {}, const Options& options = {});
Eigh eigh_with_cholesky(Matrix a, Matrix factor, bool lower, const EighOptions& eigh = {}, const Options& options = {});

}  // namespace starla
