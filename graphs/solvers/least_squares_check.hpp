#pragma once

#include "graphs/factors/refinement.hpp"
#include "graphs/operators/dense.hpp"
#include "graphs/solvers/judge.hpp"

namespace starla::core {

/// Judges the first columns of a least-squares solution of full rank row by row, since a norm would hide small rows.
template <class T> class LeastSquaresRowCheck {
 public:
  /// It copies those columns of B. `tile_size` is that of A.
  LeastSquaresRowCheck(const Matrix<T>& b, Index tile_size, std::uint64_t seed)
      : tile_size_(tile_size), seed_(seed), b_(first_columns(b)) {}

  double of(const Matrix<T>& a, const Matrix<T>& x) const {
    const Accuracy rows = judge_least_squares(*dense_operator(a, Kind::general), b_, first_columns(x), seed_);
    return check_ratio<T>(rows, std::max(a.rows(), a.cols()));
  }

 private:
  Vectors<T> first_columns(const Matrix<T>& x) const {
    constexpr Index most = 16;
    Vectors<T> columns({x.rows(), std::min(x.cols(), most)}, tile_size_);
    copy(x, columns);
    return columns;
  }

  Index tile_size_;
  std::uint64_t seed_;
  Vectors<T> b_;
};

}  // namespace starla::core
