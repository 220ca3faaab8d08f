#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// The rows, or the columns, that one process has of those that are dealt out in blocks.
struct CyclicShare {
  Index block, processes;
  Index turn;  ///< 0 for the process with the first block

  /// How many of them lie before a global one, as `numroc`.
  Index before(Index global) const {
    return global / (block * processes) * block +
           std::clamp<Index>(global % (block * processes) - turn * block, 0, block);
  }
  Index global(Index local) const { return (local / block * processes + turn) * block + local % block; }
};

/// Copies between a tile and a parcel with one process's entries of it, on the host.
template <class T, bool into_tile> struct CyclicCopy {
  CyclicShare rows, cols;
  Position origin;  ///< of the tile

  static constexpr auto name = "redistribute";
  static Cost cost(Shape, Shape) { return {}; }
  void cpu(In<T> from, InOut<T> to) const {
    const Shape parcel = into_tile ? from.shape() : to.shape();
    const Position first{rows.before(origin.row), cols.before(origin.col)};
    for (Index j = 0; j < parcel.cols; ++j) {
      for (Index i = 0, run = 0; i < parcel.rows; i += run) {
        run = std::min(parcel.rows - i, rows.block - (first.row + i) % rows.block);
        const Position at{rows.global(first.row + i) - origin.row, cols.global(first.col + j) - origin.col};
        std::copy_n(into_tile ? &from(i, j) : &from(at.row, at.col), run, into_tile ? &to(at.row, at.col) : &to(i, j));
      }
    }
  }
};

}  // namespace starla::core
