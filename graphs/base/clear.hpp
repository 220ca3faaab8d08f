#pragma once

#include "codelets/elementwise/clear.hpp"
#include "tasks/matrix.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

/// A := 0.
template <class T> void clear(const Matrix<T>& a) {
  a.for_each_index([&](Index i, Index j) { submit({}, Clear<T>{}, a(i, j)); });
}

}  // namespace starla::core
