#pragma once

#include "codelets/backend/host_matrix.hpp"
#include "graphs/base/blocks.hpp"
#include "graphs/qr/sweep_plan.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {

/// Rows of a matrix, in runs that follow each other.
using RowRuns = std::vector<Range>;
/// The rows with the numbers in `part`, counted along the runs.
RowRuns slice(const RowRuns& runs, Range part);

/// A unitary Q, stored as a product of blocks I − V·T·Vᴴ (Schreiber and Van Loan, 1989). Only determinant() waits.
template <class T> class BlockReflectors {
 public:
  /// It stores nothing if the plan has no blocks.
  explicit BlockReflectors(const SweepPlan& plan)
      : plan_(plan), cache_(TileCache::as_planned(plan.streams_reflectors)) {}

  /// The next `count` reflectors go down the diagonal of these rows.
  void start(RowRuns rows, Index count);
  /// Appends a panel's V and T.
  void add(const Tile<T>& panel_v, const Tile<T>& panel_t);

  /// X := op(Q)·X or X·op(Q), in any tiling.
  void unmqr(Side side, Op op, const Matrix<T>& x) const { apply(side, op, x, false); }
  /// X := Q·X for panels of whole columns, in one pass over Q.
  void unmqr(const std::vector<Tile<T>>& panels) const;
  /// X := the first columns of the Q of a QR, for an X of zeros.
  void ungqr(const Matrix<T>& x) const;
  Number determinant() const;

 private:
  struct Block {
    RowRuns rows;
    Index first;  ///< among the reflectors since start()
    Tile<T> v, t;
    Index filled = 0;
  };
  void apply(Side side, Op op, const Matrix<T>& x, bool is_identity) const;
  /// turn(X) := op(the block)·turn(X), in some columns of turn(X).
  static void apply(const Block& block, Op op, Op turn, const Matrix<T>& x, Range cols);

  SweepPlan plan_;
  TileCache cache_;
  std::vector<Block> blocks_;
  RowRuns rows_;
  Index height_ = 0, count_ = 0, done_ = 0;
};

}  // namespace starla::core
