#pragma once

#include "codelets/refinement/row_scales.hpp"
#include "graphs/base/equilibration.hpp"
#include "graphs/base/vectors.hpp"

namespace starla::core {

/// Measures how much the rows of op(A) differ in size, by tasks that may not have run yet.
class RowSpread {
 public:
  template <class T> explicit RowSpread(const Matrix<T>& a, Op op = Op::none);
  /// Waits for the tasks, and tells whether two rows differ by more than `ratio`.
  bool exceeds(double ratio) const;

 private:
  std::vector<Tile<RowSizes>> parts_;
};

/// The diagonal D that equilibrates the rows of a matrix. A task decides whether they need scaling, so the host does
/// not wait for that decision.
template <class T> class RowScaling {
 public:
  /// `sizes` are those of the rows, and may be overwritten. D is the identity if they lie within `tolerated_ratio` of
  /// each other.
  RowScaling(const Vectors<T>& sizes, double tolerated_ratio);
  /// Takes the largest entry of each row for its size. A may not be empty.
  RowScaling(const Matrix<T>& a, double tolerated_ratio);

  /// A column that holds D.
  const Tile<T>& diagonal() const { return d_; }
  /// These wait for the task that decides.
  bool is_identity() const;
  double log_determinant() const;

 private:
  Tile<T> d_;
  Tile<RowSizes> sizes_;
  double tolerated_ratio_;
};

}  // namespace starla::core
