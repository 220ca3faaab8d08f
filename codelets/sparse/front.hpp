// The dense work of a multifrontal factorisation.
#pragma once

#include "codelets/base/view.hpp"
#include "codelets/sparse/pattern.hpp"

namespace starla::core {

enum class Pivoting {
  threshold,         ///< any fully summed row whose entry is not far below the largest of the column
  strict,            ///< the same within a factor of 2, which delays more pivots
  positive_diagonal  ///< as in Cholesky's method
};

/// A frontal matrix, with the numbers that its rows and columns have in the sparse one. The first `candidates` of them
/// are fully summed.
template <class W> struct FrontalMatrix {
  View<W> entries;
  std::span<int> rows, columns;
  Index candidates;
};

struct Elimination {
  Index pivots = 0;
  bool has_failed = false;  ///< a column is zero, or a pivot that had to be positive is not
};

/// Eliminates the candidates that have a stable pivot, and moves them to the front. This leaves L and U in their rows
/// and columns, and the Schur complement in the rest. The other candidates are delayed to the parent.
template <class W> Elimination eliminate(const FrontalMatrix<W>& front, Pivoting pivoting);

}  // namespace starla::core
