#pragma once

#include "graphs/dense/scaled_qr.hpp"
#include "graphs/factors/rank.hpp"
#include "graphs/lu/row_scaling.hpp"

namespace starla::core {

/// Householder's QR loses digits of the light rows where the rows lie far apart and the matrix is ill-conditioned.
/// These are the limits for both, which are lower where the bound on the rounding errors is.
inline double stiff_ratio(Shape a) {
  return std::clamp<double>(static_cast<double>(std::max(a.rows, a.cols)), 4, 1024);
}
inline double stiff_rcond(Shape a) { return 1 / std::min(stiff_ratio(a), 64.0); }

/// Whether the rows of the matrix behind this QR need the care of QrInverse::of_any_rank. `smallest` is its smallest
/// singular value when its columns have the length 1.
template <class T, class F> bool is_stiff(Shape a, F row_spread, const ScaledQr<T>& qr, double smallest) {
  const auto [shortest, longest] = std::ranges::minmax(qr.lengths());
  return smallest * shortest < stiff_rcond(a) * longest && row_spread().exceeds(stiff_ratio(a));
}

/// The pseudoinverse M·R⁻¹·Qᴴ·P·D of a square or tall matrix, with scales D and an order P for its rows. It leaves the
/// matrix as it is, and making it waits.
template <class T> class QrInverse {
 public:
  /// It throws Singular for dependent columns.
  static QrInverse of_full_rank(const Matrix<T>& a, std::uint64_t seed);
  /// Its errors are small in each row, whatever their weights. The rows are sorted and the columns pivoted (Powell and
  /// Reid, 1969; Cox and Higham, 1998).
  static QrInverse of_any_rank(const Matrix<T>& a, const RevealedRank<T>& revealed, RankRule rule);

  /// X := op(A⁺)·B, in any tilings.
  void solve(Op op, const Matrix<T>& b, const Matrix<T>& x) const;
  /// An estimate, for the equilibrated matrix.
  double rcond() const { return rcond_; }
  /// The logarithm of the magnitude, and the phase, for a square matrix.
  std::pair<double, Number> determinant() const;

 private:
  explicit QrInverse(Shape shape) : shape_(shape) {}
  /// It uses A up.
  const ScaledQr<T>& factor(const Matrix<T>& a, Lengths lengths);
  void sort_rows(const Matrix<T>& a);

  Shape shape_;
  Scales d_;
  std::optional<std::array<Tile<int>, 2>> order_;  ///< P and its inverse, as permute_rows takes them
  std::optional<ScaledQr<T>> qr_;                  ///< none for the rank 0
  std::optional<Matrix<T>> m_;
  double rcond_ = 1;
};

}  // namespace starla::core
