#pragma once

#include "codelets/backend/host_matrix.hpp"
#include "tasks/matrix.hpp"

namespace starla::core {

/// A copy of the entries (i, i + offset), by tasks that may not have run yet.
template <class T> class PendingDiagonal {
 public:
  explicit PendingDiagonal(const Matrix<T>& a, Index offset = 0);
  /// Waits for all tasks, and returns the entries.
  Numbers get() const;

 private:
  std::vector<Tile<T>> runs_;
};

template <class T> Numbers diagonal_of(const Matrix<T>& a, Index offset = 0) {
  return PendingDiagonal<T>(a, offset).get();
}

}  // namespace starla::core
