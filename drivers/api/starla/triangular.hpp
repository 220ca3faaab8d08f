// Solves with factors that you have kept. Each takes the place of B, which has their precision. A zero on a diagonal is
// a numerical Error.
#pragma once

#include "starla/matrix.hpp"

namespace starla {

struct TriangularOptions {
  bool lower = false;  ///< the other triangle is not used
  bool adjoint = false;
  bool unit_diagonal = false;  ///< the stored one is not used
};

/// op(a triangle of A)⁻¹·B.
MatrixResult solve_triangular(Matrix a, Matrix b, const TriangularOptions& triangle = {}, const Options& options = {});

/// (L·Lᴴ)⁻¹·B for the lower triangle of the factor, or (Uᴴ·U)⁻¹·B for its upper one.
MatrixResult solve_with_cholesky(Matrix factor, bool lower, Matrix b, const Options& options = {});

/// A⁻¹·B or A⁻ᴴ·B, from factors and pivots as Lu gives them.
MatrixResult solve_with_lu(const Matrix& factors, const std::vector<std::int64_t>& pivots, Matrix b,
                           bool adjoint = false, const Options& options = {});

}  // namespace starla
