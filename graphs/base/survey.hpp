// Norms, and the place of the worst entry.
#pragma once

#include "codelets/elementwise/survey.hpp"
#include "tasks/matrix.hpp"

namespace starla::core {

/// The findings of tasks that may not have run yet.
struct PendingSurvey {
  std::vector<Tile<Findings>> blocks;
  std::vector<Tile<Inspection>> pairs;

  /// Waits for those tasks alone. After a failure the result means nothing.
  Inspection peek() const;
};

/// The Frobenius norm and the largest entry, which is NaN or infinite if any is.
template <class T> PendingSurvey start_survey(const Matrix<T>& a);
/// The same for a square A, and in the same pass for (A − Aᴴ)/2.
template <class T> PendingSurvey start_inspection(const Matrix<T>& a);

/// These wait for all tasks.
template <class T> Findings survey(const Matrix<T>& a);
template <class T> Inspection inspect(const Matrix<T>& a);

/// Whether ‖A − Aᴴ‖ ≤ 100ε‖A‖, from the norms of (A − Aᴴ)/2 and of A.
template <class T> bool is_nearly_hermitian(long double asymmetry, long double norm) {
  return 2 * asymmetry <= 100 * epsilon<T> * norm;
}
template <class T> bool is_nearly_hermitian(const Inspection& found) {
  return is_nearly_hermitian<T>(found.gaps.squares.root(), found.entries.squares.root());
}

}  // namespace starla::core
