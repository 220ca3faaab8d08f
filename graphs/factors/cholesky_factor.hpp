#pragma once

#include "graphs/cholesky/cholesky.hpp"
#include "graphs/cholesky/singularity.hpp"
#include "graphs/factors/choice.hpp"

namespace starla::core {

/// A = L·Lᴴ in the place of A's lower triangle, and the verdict on it. Cholesky needs no equilibration, since scaling
/// the rows and columns alike changes none of its rounding errors.
template <class T> class CholeskyFactor {
 public:
  /// It notes the diagonal of A. None of these three waits.
  CholeskyFactor(Matrix<T> a, std::uint64_t seed) : l_(std::move(a)), test_(l_, seed) {}
  void start() { pending_pivots_ = potrf(l_); }
  /// After start(), for the verdicts on the condition number. It does nothing the second time.
  void start_estimate();

  const Matrix<T>& lower() const { return l_; }
  /// That of A. It waits.
  Numbers diagonal() const { return test_.diagonal(); }
  /// The first that is not positive. These two wait for the factorisation alone.
  std::optional<Index> failed_pivot();
  double log_determinant() { return 2 * pivots().log_sum; }

  // The verdicts come once all tasks have ended. `norm` is the Frobenius norm of A, or a lower bound on it.
  /// Whether rounding errors are as large as the smallest eigenvalue.
  bool is_lost_in_rounding();
  /// Throws Singular for a pivot that is lost in rounding errors.
  void require_nonsingular();
  /// Warns if A is nearly singular.
  void judge_condition(long double norm, Warnings& warnings);
  /// Does both once A⁻¹ has taken the place of L, whose diagonal this was. It needs no estimate.
  void judge_inverse(long double norm, const Numbers& l_diagonal, Warnings& warnings) const;

 private:
  const DiagonalStatistics& pivots();
  /// Of A with a unit diagonal.
  double smallest_eigenvalue();

  Matrix<T> l_;
  SingularityTest<T> test_;
  bool has_estimate_ = false;
  std::vector<Tile<DiagonalStatistics>> pending_pivots_;
  std::optional<DiagonalStatistics> pivots_;
  std::optional<double> smallest_eigenvalue_;
};

}  // namespace starla::core
