#pragma once

#include "codelets/base/view.hpp"

namespace starla::core {

/// Columns of an upper band matrix, from `first` on, with room for the bulges of a chase: each
/// stored column has 2·width entries above the diagonal and `width` below.
template <class T> struct Band {
  View<T> storage;
  Index first = 0;

  STARLA_HD Index width() const { return storage.rows / 3; }
  STARLA_HD T& operator()(Index i, Index j) const { return storage(2 * width() + i - j, j - first); }
  STARLA_HD View<T> block(Index i, Index j, Index rows, Index cols) const {
    return {&(*this)(i, j), rows, cols, storage.ld - 1};
  }
};

constexpr Shape band_storage(Index width, Index cols) { return {3 * width + 1, cols}; }

}  // namespace starla::core
