#pragma once

#include "codelets/base/view.hpp"

namespace starla::core {

/// Where the reflectors of one side of some sweeps of the chase lie, in blocks I − Y·Vᴴ.
///
/// Block (g, h) joins hop h of the g-th `width` sweeps. It acts on 2·width rows, and is one column of a tile.
struct ChaseBlocks {
  Index order, width;
  Index first_sweep, sweeps;

  STARLA_HD Index groups() const { return ceil_div(sweeps, width); }
  /// Of the first group. Each later one has one less.
  STARLA_HD Index hops() const { return ceil_div(order - 1 - first_sweep, width); }
  STARLA_HD Index first_row(Index g, Index h) const { return first_sweep + (g + h) * width; }

  /// The reflectors as the chase leaves them: a column for each sweep, with τ in place of each leading 1.
  Shape record() const { return {hops() * width, sweeps}; }
  Shape storage() const { return {5 * width * width, groups() * hops()}; }

  enum Part { v, y, products };
  template <class T> View<T> part(View<T> storage, Part which, Index g = 0, Index h = 0) const {
    const Index rows = which == products ? width : 2 * width;
    return {&storage(which * 2 * width * width, g * hops() + h), rows, width, rows};
  }
};

}  // namespace starla::core
