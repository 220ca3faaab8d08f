#pragma once

#include "codelets/backend/host_matrix.hpp"
#include "tasks/matrix.hpp"

namespace starla::core {

/// The entries (i, i + offset). It waits.
template <class T> Numbers diagonal_of(const Matrix<T>& a, Index offset = 0);

}  // namespace starla::core
