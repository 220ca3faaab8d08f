#pragma once

#include "codelets/base/view.hpp"

namespace starla::core {

/// Matrices of one shape that fill a tile, one under the other or side by side.
struct Stack {
  Shape member;

  STARLA_HD Index count(Shape tile) const { return tile.size() / member.size(); }
  template <class T> STARLA_HD View<T> at(View<T> tile, Index k) const {
    return tile.rows > member.rows ? tile.row_range(k * member.rows, member.rows)
                                   : tile.col_range(k * member.cols, member.cols);
  }
};

/// Whether a column with this squared length is far from over- and underflow, with its rounding errors.
template <class R> STARLA_HD bool is_safe_square(R square) {
  return sizeof(R) == 8 ? square > 0x1p-400 && square < 0x1p400 : square > 0x1p-48 && square < 0x1p80;
}

}  // namespace starla::core
