#pragma once

#include <map>

#include "graphs/base/blocks.hpp"
#include "graphs/qr/block_reflectors.hpp"
#include "tasks/submit.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {

/// Applies block reflections to a matrix, with one pass over its tiles for each.
///
/// A reflection I − V·Tᴴ·Vᴴ needs W = Tᴴ·Vᴴ·A from all tiles before it can subtract V·W from any. So the
/// subtraction is left pending, and the next sweep does it on its own visit to each tile.
template <class T> class PanelSweeps {
 public:
  /// With the plan's op, only the diagonal of op(A) and `width` diagonals above it are wanted in the end. Finished
  /// tiles outside them are discarded. `other_bytes` compete with A for the GPU.
  PanelSweeps(Matrix<T> a, const SweepPlan& plan, Index width, Index other_bytes = 0);

  /// In `block` of op(A), factors the first `columns` as a panel, appends its reflectors to `q`, and updates the
  /// trailing columns. The block must lie among the trailing columns of the sweep before.
  void eliminate(Op op, Region block, Index columns, BlockReflectors<Arithmetic<T>>& q);
  /// Does the last subtraction.
  void finish();

 private:
  using Sum = Arithmetic<T>;

  struct Reflection {
    Op op = Op::none;
    Region rest;  ///< of op(A)
    Tile<T> v;
    std::map<Index, Tile<T>> w;  ///< by the first column of op(A) that each covers
  };

  void subtract_pending(Position tile, Priority priority = {});
  void release(Position tile, Region still_needed);
  void begin_sweep(Region live);
  std::vector<Position> visiting_order(Region live) const;
  /// Returns the panel's V and T.
  std::pair<Tile<T>, Tile<Sum>> factor_panel(Op op, Region panel, Region still_needed);

  Matrix<T> a_;
  const SweepPlan& plan_;
  Index width_, other_bytes_;
  TileCache cache_ = TileCache::for_sweeps();
  Reflection pending_;
  std::set<std::pair<Index, Index>> subtracted_;
};

}  // namespace starla::core
