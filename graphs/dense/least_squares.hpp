// Least squares of any shape and rank, with the solution of least norm. These wait.
#pragma once

#include "graphs/base/equilibration.hpp"
#include "graphs/qr/qr_plan.hpp"

namespace starla::core {

struct LeastSquaresGoal {
  /// Singular values under this share of the largest count as zero. Without it, that holds for those within rounding
  /// errors, and only if the columns are dependent even when scaled to one length.
  std::optional<double> rcond;
  bool wants_values = false;
  std::uint64_t seed = 0;
};

struct LeastSquaresOutcome {
  const char* qr_method = "qr";
  Index rank = 0;
  bool used_svd = false;
  std::vector<long double> values;  ///< singular, if they were wanted or needed
  Lengths residuals, right_sides;   ///< of the columns of B − A·X, and of B
};

/// The share of the largest singular value that is within rounding errors.
template <class T> double default_rcond(Shape a);

/// X := A⁺·B, for an X of zeros. It uses A and B up. It takes a QR, and the SVD of R if that is ill-conditioned (Chan,
/// 1982).
template <class T>
LeastSquaresOutcome least_squares(const Matrix<T>& a, const Matrix<T>& b, const Matrix<T>& x, const QrPlan& plan,
                                  const LeastSquaresGoal& goal);

/// X := A⁺, by the SVD. It uses A up, and gives its rank.
template <class T> Index pseudoinverse(const Matrix<T>& a, long double norm, const Matrix<T>& x, double rcond);

}  // namespace starla::core
