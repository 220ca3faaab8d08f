#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/view.hpp"

namespace starla::core {

/// The SVD of a small upper bidiagonal with one column more than rows, by LAPACK and so on the host.
///
/// Row k of `entries` has the two in row k of the bidiagonal, and the last row is not read. U gets a 1 in its last
/// corner, and V the null vector as its last column. `summary` gets the values, and V's first and last rows.
template <class R> struct BidiagonalLeaf {
  static constexpr auto name = "bidiagonal_leaf";
  static Cost cost(Shape, Shape u, Shape, Shape) {
    return arithmetic_cost<double>(10 * volume(u.rows, u.rows, u.rows));
  }
  void cpu(In<double> entries, Out<R> u, Out<R> v, Out<double> summary) const;
};

}  // namespace starla::core
