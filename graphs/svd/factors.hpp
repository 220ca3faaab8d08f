#pragma once

#include "tasks/matrix.hpp"

namespace starla::core {

/// The first columns of U and rows of Vᴴ, in the tiles of A.
template <class T> struct Factors {
  /// One of the two factors, as the op(matrix) whose columns are the vectors.
  struct Columns {
    const Matrix<T>& matrix;
    Op op;
  };
  /// The vectors on a side of op(A).
  Columns of(Side side, Op op) const {
    return (side == Side::left) == (op == Op::none) ? Columns{u, Op::none} : Columns{vt, Op::adjoint};
  }

  Matrix<T> u, vt;
};

}  // namespace starla::core
