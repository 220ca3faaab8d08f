// How good a solution is. Each equation is judged by the size of its own terms, so that no large row hides another.
#pragma once

#include <functional>

#include "codelets/refinement/backward_error.hpp"
#include "graphs/base/vectors.hpp"
#include "tasks/room.hpp"

namespace starla::core {

/// The worst over the columns of a solution.
struct Accuracy {
  double residual = 0;  ///< ‖b − A·x‖/‖b‖
  /// The largest |b − A·x|/(|A|·|x| + |b|) over the rows. A solution with zeros may never make it small.
  double componentwise = 0;
  /// The same with each entry of x raised to the size of the largest, in its own units. It decides whether x stands.
  double backward_error = 0;
  double remainder = 0;  ///< as `residual`, without the rows in which only rounding errors are left

  Accuracy& operator|=(const Accuracy& other);
};

/// The backward error that a stable method leaves in a system of this order.
template <class T> double rounding_level(Index order) {
  const auto n = static_cast<double>(std::max<Index>(order, 2));
  return std::min(n, 4 * std::sqrt(n)) * epsilon<T>;
}

/// From tasks that may not have run yet.
struct PendingAccuracy {
  Index columns = 0;
  std::vector<std::pair<Index, Tile<ResidualSums>>> parts;  ///< each with its first column

  /// It waits for all tasks.
  Accuracy get() const;
};

/// Gives |A|·W, or an estimate of that, in blocks of so many rows.
using Magnitudes = std::function<Vectors<double>(const Vectors<double>& weights, Index block_rows)>;
/// It shares the tiles of A.
template <class T> Magnitudes magnitudes_of(const Matrix<T>& a);

/// In how many groups the columns of a solution are judged. Each costs a pass over A, and many columns seldom have
/// their tiny entries in the same rows. CPUs can afford a group for each column of a small system.
template <class T> Index judged_groups(const Matrix<T>& x) {
  const Index few = x.rows() <= 256 && !has_full_gpus() ? 64 : 4;
  return x.cols() <= few ? std::min(x.cols(), x.tile_size()) : 1;
}

/// |A|·|X| for a solution X that is not empty. Nothing here waits.
template <class T> class EquationTerms {
 public:
  /// `column_scales` is a column that equilibrates those of A, or is empty. The work goes with the number of `groups`,
  /// and so many columns are judged on their own.
  EquationTerms(const Magnitudes& magnitudes, const Matrix<T>& column_scales, const Matrix<T>& x, Index groups);

  /// B and R = B − A·X have the tile size of X. The rounding errors in R are cleared.
  PendingAccuracy judge(const Matrix<T>& b, const Matrix<T>& r) const;
  /// B := |A|·|X| + |B|.
  void add_to(const Matrix<T>& b) const;

 private:
  std::vector<Tile<SolutionNorms>> norms_;  ///< for each column of tiles
  Vectors<double> terms_;
};

}  // namespace starla::core
