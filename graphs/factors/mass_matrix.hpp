// The B of a generalised eigenproblem A·x = λ·B·x, given as itself or as a Cholesky factor that the caller has kept.
#pragma once

#include "codelets/blas/herk.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/base/norms.hpp"
#include "graphs/blas/gemm.hpp"
#include "graphs/factors/cholesky_factor.hpp"
#include "graphs/lu/substitutions.hpp"
#include "tasks/scopes.hpp"

namespace starla::core {

/// A standard problem has one without rows.
template <class T> struct MassMatrix {
  /// From the L of B = L·Lᴴ, or with Part::upper from the U of B = Uᴴ·U, with zeros beside it. Only a check needs the
  /// `whole` of B. Otherwise this forms just the tiles on the diagonal, which the verdict on its condition reads.
  static MassMatrix of_factor(const Matrix<T>& triangle, Part part, bool whole) {
    Substitutions{{Triangle{}}}.require_nonsingular(triangle);
    const Op op = part == Part::lower ? Op::none : Op::adjoint;
    const Matrix<T> b(triangle.shape(), triangle.tile_size());
    if (whole) hermitian_product<T>({.op_a = op, .op_b = opposite(op), .beta = 0}, triangle, b);
    b.for_each_index([&](Index i, Index j) {
      if (!whole && i >= j)
        submit({}, Herk<T>{Uplo::lower, op, 1}, op == Op::none ? triangle(i, j) : triangle(j, i), b(i, i));
    });
    return {whole ? norms_of(b).squares.root() : 0, b, triangle, op};
  }

  /// Puts L in the place of B, and starts the estimate of its condition. It gives the first pivot that is not positive,
  /// if there is one.
  std::optional<Index> factorise(std::uint64_t seed) {
    const bool is_kept = kept.rows() > 0;
    factor.emplace(tiles, seed);
    is_kept ? copy(kept, tiles, kept_op) : factor->start();
    job().wait();
    if (!is_kept && factor->failed_pivot()) return factor->failed_pivot();
    factor->start_estimate();
    return std::nullopt;
  }

  long double norm = 0;  ///< the Frobenius norm of B, or a lower bound on it
  Matrix<T> tiles = {};
  Matrix<T> kept = {};
  Op kept_op = Op::none;  ///< L = op(kept)
  std::optional<CholeskyFactor<T>> factor = {};
};

}  // namespace starla::core
