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

/// Submits the tasks for the Frobenius norm and the largest entry, which is NaN or infinite if any entry is.
/// Part::lower leaves out the tiles above the diagonal.
template <class T> PendingNorms start_norms(const Matrix<T>& a, Part part = Part::all);
/// Submits the tasks for those norms of a square A, and in the same pass for those of (A − Aᴴ)/2.
template <class T> PendingNorms start_symmetry_norms(const Matrix<T>& a);

/// These two compute the same norms, and wait for all tasks.
template <class T> Norms norms_of(const Matrix<T>& a, Part part = Part::all);
template <class T> SymmetryNorms symmetry_norms_of(const Matrix<T>& a);

}  // namespace starla::core
