#pragma once

#include "codelets/band/chase_blocks.hpp"
#include "codelets/base/cost.hpp"

namespace starla::core {

/// X := Q·X for the product Q of some sweeps' reflectors, as the chase has recorded them. Half of the flops of blocks
/// that suit a GEMM are on zeros. A CPU does better with a few reflectors at a time, and with its vector lanes across
/// the columns of X, which `buffer` holds transposed.
template <class T> struct ApplyRecorded {
  ChaseBlocks blocks;

  /// The columns that four vectors of 64 bytes hold. A narrow X would mostly be padding in such slabs.
  static constexpr Index wide_slab = 256 / sizeof(Real<T>);
  static bool takes_wide_slabs(Index cols) { return 4 * round_up(cols, wide_slab) <= 5 * cols; }
  Shape buffer(Index cols) const {
    return {blocks.order - blocks.first_sweep, round_up(cols, takes_wide_slabs(cols) ? wide_slab : wide_slab / 4)};
  }

  static constexpr auto name = "undo_chase";
  static Cost cost(Shape record, Shape x, Shape) {
    return arithmetic_cost<T>(2 * volume(record.rows, record.cols, x.cols));
  }
  void cpu(In<T> record, InOut<T> x, Out<T> buffer) const;
};

}  // namespace starla::core
