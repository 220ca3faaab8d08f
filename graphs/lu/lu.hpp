#pragma once

#include "codelets/lu/getrs.hpp"
#include "graphs/base/conditioning.hpp"
#include "graphs/base/equilibration.hpp"
#include "graphs/base/norms.hpp"
#include "graphs/lu/getrf.hpp"
#include "graphs/lu/row_scaling.hpp"

namespace starla::core {

/// The largest entry of U that keeps a solve backward stable. A random matrix grows by about the root of its order.
inline double tolerated_growth(Index order) { return static_cast<double>(8 * order + 64); }

/// How an LU has turned out.
struct LuQuality {
  std::optional<Index> zero_pivot;  ///< the first pivot that is exactly zero
  double rcond = 1;                 ///< in the 1-norm, of the equilibrated matrix
  bool has_grown = false;           ///< whether U has grown too much for a backward stable solve
  double log_determinant = 0;
  Number sign = 1;
};

/// Turns LAPACK's pivots, counted from 0, into the `sources` of permute_rows: for P, or with Op::adjoint for its
/// inverse.
Tile<int> row_sources(const std::vector<Index>& pivots, Op op);

/// X := op(A)⁻¹·B where P·A = L·U. X and B may be the same.
template <class T>
void getrs(Op op, const Matrix<T>& lu, const Tile<int>& sources, const Matrix<T>& b, const Matrix<T>& x);

/// P·D·A·C = L·U, with powers of two in the diagonal D and C, and an estimate of the condition number.
template <class T> class LuFactor {
 public:
  /// Submits the factorisation into `lu`, which has the tiling of A, and does not wait. Without `rows`, D is the
  /// identity.
  LuFactor(const Matrix<T>& a, Matrix<T> lu, std::uint64_t seed, std::optional<RowScaling<T>> rows = {});

  /// X := op(A)⁻¹·B, in any tilings. They may be the same.
  void solve(Op op, const Matrix<T>& b, const Matrix<T>& x) const;
  /// X := A⁻¹, for an X of zeros in the tiling of A.
  void invert(const Matrix<T>& x) const;
  /// P, as permute_rows takes it.
  const Tile<int>& sources() const { return pivoting_.sources; }
  /// A column that holds C.
  Matrix<T> column_scales() const { return as_matrix(pivoting_.column_scales); }

  // The functions below wait for the factorisation.
  const LuQuality& quality() const;
  /// Row i was interchanged with row pivots()[i], in turn.
  std::vector<Index> pivots() const;
  /// The first pivot that seems to differ from zero by rounding errors alone.
  std::optional<Index> lost_pivot() const;
  Scales row_scales_on_host() const;
  Scales column_scales_on_host() const;
  bool scales_rows() const { return rows_ && !rows_->is_identity(); }
  /// Whether the rows or the columns needed equilibration.
  bool is_unevenly_scaled() const;
  /// The L and U of P·A itself, packed as LAPACK has them.
  Matrix<T> unscaled() &&;
  Matrix<T> unscaled() const&;

 private:
  void start_estimate(std::uint64_t seed);

  Matrix<T> lu_;
  std::optional<RowScaling<T>> rows_;
  Pivoting<T> pivoting_;
  PendingNorms inverse_norm_;
  mutable std::optional<LuQuality> quality_;
  mutable std::optional<Tile<int>> inverse_sources_;
};

}  // namespace starla::core
