// The numerical rank. These wait.
//
// With an `rcond`, singular values under that share of the largest count as zero. By default those within rounding
// errors do, and the rank is the largest that A shows as it is, with its columns equilibrated, or with its rows too. It
// is decided in FP64, since the rounding errors of long sums in FP32 exceed those of the entries.
#pragma once

#include "graphs/base/entrywise.hpp"
#include "graphs/base/equilibration.hpp"
#include "graphs/base/probes.hpp"
#include "graphs/base/vectors.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {

struct RankRule {
  double cutoff;    ///< the share of the largest singular value that still counts as zero
  bool is_default;  ///< whether scales play no part

  /// For entries that have been rounded to T.
  template <class T> static RankRule of(Shape a, std::optional<double> rcond) {
    return {rcond.value_or(growth<T>(std::max(a.rows, a.cols)) * epsilon<T>), !rcond};
  }
  /// For descending singular values.
  Index rank(const Lengths& values) const {
    return std::ranges::count_if(values, [&](long double value) { return value > cutoff * values.front(); });
  }
};

/// Rows or columns whose sizes lie within this ratio cannot hide a part of the rank.
constexpr double even_ratio = 16;

/// A = U·diag(values)·Vᴴ with thin factors.
template <class T> struct ThinSvd {
  /// It uses A up.
  explicit ThinSvd(const Matrix<T>& a);

  Lengths values;
  Matrix<T> u, vt;
};

/// Of A, which it uses up.
template <class T> Lengths singular_values_of(const Matrix<T>& a);

/// The scaling of a tall matrix under which it has the largest rank, and then the least condition number.
template <class T> struct RevealedRank {
  RevealedRank(const Matrix<T>& a, RankRule rule);

  Index rank = -1;
  double rcond = 0;  ///< the last singular value that counts, over the first
  Scales columns;
  Scales units;  ///< the scales of the columns once the rows are equilibrated, under which rows have their own weights
  Matrix<T> vt;  ///< the right singular vectors of the scaled matrix
};

/// It leaves A as it is.
template <class T> Index matrix_rank(const Matrix<T>& a, std::optional<double> rcond);

}  // namespace starla::core
