#pragma once

#include "tasks/matrix.hpp"
#include "tasks/runtime.hpp"

namespace starla::bench {

/// exchange(tile, block) for each tile of `a` and its block of `whole`. Starla's workers sleep afterwards.
template <class T, class F> void for_each_block(const core::Matrix<T>& a, core::View<T> whole, F exchange) {
  core::Runtime::current().call("exchange", {}, [&] {
    a.for_each_index([&](core::Index i, core::Index j) {
      const core::Position at = a.origin(i, j);
      a(i, j).write([&](core::View<T> tile) { exchange(tile, whole.block(at.row, at.col, tile.rows, tile.cols)); });
    });
  });
}

}  // namespace starla::bench
