#pragma once

#include "graphs/factors/accuracy.hpp"
#include "graphs/factors/choice.hpp"
#include "graphs/factors/qr_inverse.hpp"
#include "graphs/lu/lu.hpp"

namespace starla::core {

/// Below this, partial pivoting may have been misled by the scales of the rows.
template <class T> double least_trusted_rcond() { return std::sqrt(epsilon<T>); }

/// From this order on, a random matrix has a small last pivot now and then, and yet its solutions have correct digits.
constexpr Index least_order_with_chance_pivots = 256;

/// The tolerated ratio for factors that the caller gets, who expects LAPACK's pivots.
constexpr double ratio_for_lapack_pivots = 1024;

struct FactorOptions {
  DenseMethod method = DenseMethod::automatic;
  std::uint64_t seed = 0;
  /// Rows whose largest entries lie within this ratio keep their scales. LAPACK's gesvx tolerates 10.
  double tolerated_ratio = 16;
  bool may_wait = false;   ///< for the equilibration, which spares even rows a scaling by ones
  bool is_result = false;  ///< the caller gets L and U, whose product must be near P·A in the caller's units
};

/// The factor of any square or tall matrix, in the steps of LAPACK's gesvx: equilibrate, factor, judge, refine.
///
/// It is an LU with partial pivoting, and a QR where the matrix is tall or the LU proves unstable. Nothing waits before
/// settle(), so a solve can follow in the same graph. A stays as it is.
template <class T> class GeneralFactor {
 public:
  /// A solve whose tasks may not have run yet. B and X have one tile size.
  struct Solve {
    Matrix<T> b, x, residual;
    PendingAccuracy accuracy;
  };

  /// Submits the tasks of the equilibration, and start() those of the LU.
  GeneralFactor(Matrix<T> a, const FactorOptions& options);
  void start();
  /// The tiles that start() will write.
  const Matrix<T>& packed() const { return packed_; }
  /// X := op(A)⁻¹·B, or least squares for a tall A, without refinement. They may be the same.
  void substitute(Op op, const Matrix<T>& b, const Matrix<T>& x) const;
  /// X := A⁻¹, for an X of zeros in the tiling of A.
  void invert(const Matrix<T>& x) const;
  Solve start_solve(const Matrix<T>& b, const Matrix<T>& x) const;

  // The rest waits.
  /// Whether settle() has nothing to do and nothing to warn of.
  bool is_plainly_good() const;
  /// Takes a better factor where the first one will not do. What the first has solved must then be solved again, and
  /// this tells whether that is so.
  bool settle();
  /// Throws Singular for a pivot that is zero or lost in rounding errors.
  void require_nonsingular() const;
  /// Whether the solution needs no refinement.
  bool is_accurate(const Accuracy& accuracy) const;
  /// Refines the solution from this accuracy, and takes a QR if the LU cannot make it backward stable.
  Accuracy finish_solve(Solve solve, const Accuracy& accuracy);
  /// Whether the rows were scaled although the columns may hold the scales. The small entries of an inverse then need
  /// refine_inverse().
  bool has_doubtful_scales() const;
  void refine_inverse(const Matrix<T>& x);

  const char* method() const { return lu_ ? "lu" : "qr"; }
  Warnings warnings() const;
  /// The logarithm of the determinant's magnitude, and its phase.
  std::pair<double, Number> determinant() const;
  bool has_lu() const { return lu_.has_value(); }
  LuFactor<T>& lu() { return lu_.value(); }
  /// Lets go of A. Only substitute() and determinant() may be used afterwards.
  void release_matrix() { a_ = {}; }

 private:
  void judge(Solve& solve) const;
  void take_qr();
  /// Factors A again, and keeps that LU if its rcond is `gain` times as large.
  bool try_rows(std::optional<RowScaling<T>> rows, double gain);
  bool reproduces_matrix(const LuFactor<T>& factor) const;

  Matrix<T> a_, packed_;
  FactorOptions options_;
  std::optional<RowScaling<T>> rows_;
  std::optional<LuFactor<T>> lu_;
  std::optional<QrInverse<T>> qr_;
  double qr_rcond_ = 1;
};

}  // namespace starla::core
