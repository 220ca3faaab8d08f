// Sparse LU by SuperLU, on the host and in FP64. W is double or Complex<double>.
#pragma once

#include <memory>

#include "codelets/backend/host_matrix.hpp"

namespace starla::core {

/// Where a square matrix has entries, in compressed columns.
struct SparsePattern {
  std::vector<int> starts, rows;

  int order() const { return static_cast<int>(starts.size()) - 1; }
};

/// The new place of each row and column, by minimum degree on A + Aᵀ.
std::vector<int> minimum_degree(const SparsePattern& a);

template <class W> class SuperLu {
 public:
  /// A pivot stays on the diagonal while it has this `threshold` of the largest magnitude in its column.
  SuperLu(SparsePattern pattern, std::vector<W> values, std::vector<int> places, double threshold);

  /// U's diagonal.
  const Numbers& pivots() const { return pivots_; }
  bool has_swapped_rows() const { return row_places_ != column_places_; }
  /// Of the two permutations together.
  int sign() const;
  /// In the 1-norm. It is 0 after a zero pivot, and then there is nothing else.
  double rcond() const { return rcond_; }
  /// B := op(A)⁻¹·B.
  void solve(Op op, View<W> b) const;

 private:
  struct Factors;

  std::shared_ptr<Factors> factors_;
  std::vector<int> row_places_, column_places_;
  Numbers pivots_;
  double rcond_ = 0;
};

}  // namespace starla::core
