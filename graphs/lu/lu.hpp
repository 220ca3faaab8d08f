#pragma once

#include "codelets/lu/getrs.hpp"
#include "graphs/base/conditioning.hpp"
#include "graphs/base/equilibration.hpp"
#include "graphs/base/norms.hpp"
#include "graphs/lu/getrf.hpp"

namespace starla::core {

/// How an LU has turned out.
struct LuQuality {
  std::optional<Index> zero_pivot;  ///< the first
  double rcond = 1;                 ///< in the 1-norm, of the equilibrated matrix
  bool has_grown = false;           ///< the entries of U, beyond what keeps a solve backward stable
  double log_determinant = 0;
  Number sign = 1;
};

/// LAPACK's pivots, counted from 0, as the `sources` of permute_rows: for P, or with Op::adjoint for its inverse.
Tile<int> row_sources(const std::vector<Index>& pivots, Op op);

/// X := op(A)⁻¹·B where P·A = L·U. X and B may be the same.
template <class T>
void getrs(Op op, const Matrix<T>& lu, const Tile<int>& sources, const Matrix<T>& b, const Matrix<T>& x, Math math);

/// P·D·A·C = L·U, with powers of two in the diagonal D and C, and an estimate of the condition number.
template <class T> class LuFactor {
 public:
  /// It overwrites `lu`, which has the tiling of A, and does not wait. An empty D is the identity.
  LuFactor(const Matrix<T>& a, Matrix<T> lu, Math math, std::uint64_t seed, Scales d = {});

  /// X := op(A)⁻¹·B, in any tilings. They may be the same.
  void solve(Op op, const Matrix<T>& b, const Matrix<T>& x) const;

  // The rest waits.
  const LuQuality& quality() const;
  /// Row i was interchanged with row pivots()[i], in turn.
  std::vector<Index> pivots() const;
  /// Throws Singular for a pivot that is zero, or lost in rounding errors.
  void require_nonsingular() const;
  /// The L and U of P·A itself, packed as LAPACK has them.
  Matrix<T> unscaled() &&;

 private:
  void start_estimate(std::uint64_t seed);

  Matrix<T> lu_;
  Math math_;
  Scales d_;
  Pivoting<T> pivoting_;
  PendingNorms inverse_norm_;
  mutable std::optional<LuQuality> quality_;
  mutable std::optional<Tile<int>> inverse_sources_;
};

/// The D that evens out the lengths of A's rows, or an empty one if they are near each other. It waits.
template <class T> Scales row_equilibration(const Matrix<T>& a);

/// Factors A again with D, and keeps the better conditioned of the two. It waits.
template <class T>
void try_other_rows(LuFactor<T>& lu, const Matrix<T>& a, Math math, std::uint64_t seed, const Scales& d) {
  LuFactor<T> other(a, Matrix<T>(a.shape(), a.tile_size()), math, seed, d);
  if (other.quality().rcond > lu.quality().rcond) lu = std::move(other);
}

constexpr auto growth_warning = "partial pivoting let the entries of U grow, so the factors may be inaccurate";

/// Below this, partial pivoting may have been misled by the scales of the rows.
template <class T> double least_trusted_rcond() { return std::sqrt(epsilon<T>); }

}  // namespace starla::core
