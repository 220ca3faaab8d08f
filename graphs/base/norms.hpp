// Norms, and the place of the largest entry.
#pragma once

#include "codelets/elementwise/norms.hpp"
#include "tasks/matrix.hpp"

namespace starla::core {

/// The norms from tasks that may not have run yet.
struct PendingNorms {
  std::vector<Tile<Norms>> blocks;
  std::vector<Tile<SymmetryNorms>> pairs;

  /// Waits for those tasks alone. After a failure the result means nothing.
  SymmetryNorms peek() const;
};

/// The Frobenius norm and the largest entry, which is NaN or infinite if any is. Part::lower leaves out the tiles above
/// the diagonal.
template <class T> PendingNorms start_norms(const Matrix<T>& a, Part part = Part::all);
/// The same for a square A, and in the same pass for (A − Aᴴ)/2.
template <class T> PendingNorms start_symmetry_norms(const Matrix<T>& a);

/// These wait for all tasks.
template <class T> Norms norms_of(const Matrix<T>& a, Part part = Part::all);
template <class T> SymmetryNorms symmetry_norms_of(const Matrix<T>& a);

/// Whether ‖A − Aᴴ‖ ≤ 100ε‖A‖, from the norms of (A − Aᴴ)/2 and of A.
template <class T> bool is_nearly_hermitian(long double asymmetry, long double norm) {
  return 2 * asymmetry <= 100 * epsilon<T> * norm;
}
template <class T> bool is_nearly_hermitian(const SymmetryNorms& found) {
  return is_nearly_hermitian<T>(found.gaps.squares.root(), found.entries.squares.root());
}

/// Whether the triangles differ only by rounding errors at the scale of every row and column, so that either one can
/// stand for the matrix in a solve. No large entry can hide a difference from this test.
template <class T> bool is_safely_hermitian(const SymmetryNorms& found) {
  return is_nearly_hermitian<T>(found.gaps.largest, found.least_diagonal);
}

}  // namespace starla::core
