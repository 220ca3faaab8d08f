#include "graphs/qr/block_reflectors.hpp"

#include "codelets/blas/gemm.hpp"
#include "codelets/elementwise/add.hpp"
#include "graphs/base/diagonal.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/qr/subtract_reflected.hpp"
#include "tasks/tile_cache.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {

RowRuns slice(const RowRuns& runs, Range part) {
  RowRuns chosen;
  Index before = 0;
  for (const Range run : runs) {
    const Range own = run & Range{run.begin + part.begin - before, run.begin + part.end - before};
    if (own.size() > 0) chosen.push_back(own);
    before += run.size();
  }
  return chosen;
}

template <class T> void BlockReflectors<T>::start(RowRuns rows, Index count) {
  rows_ = std::move(rows);
  height_ = 0;
  for (const Range run : rows_) height_ += run.size();
  count_ = count;
  done_ = 0;
}

template <class T> void BlockReflectors<T>::add(const Tile<T>& panel_v, const Tile<T>& panel_t) {
  if (plan_.block == 0) return;
  const Index width = std::min(panel_v.shape().cols, count_ - done_);
  const Tile<T> v = panel_v.block({}, {height_ - done_, width});
  const Tile<T> t = panel_t.block({}, {width, width});
  const Index first = std::exchange(done_, done_ + width);
  if (blocks_.empty() || blocks_.back().filled == blocks_.back().v.shape().cols) {
    const Index cols = std::min(plan_.block, count_ - first);
    RowRuns rows = slice(rows_, {first, height_});
    // Every rank has a copy of a panel, and would keep it for as long as the block.
    if (cols == width && !cache_.streams() && job().ranks().count() == 1)
      return blocks_.push_back({std::move(rows), first, v, t, width});
    const int owner = rank_in_turn(std::ssize(blocks_));
    blocks_.push_back(
        {std::move(rows), first, cache_.temporary<T>({v.shape().rows, cols}, {owner}), {{cols, cols}, owner}});
    submit({}, Clear<T>{}, blocks_.back().v);
    submit({}, Clear<T>{}, blocks_.back().t);
  }
  Block& block = blocks_.back();
  const Index k = std::exchange(block.filled, block.filled + width);
  submit({}, Copy<T>{}, v, block.v.block({k, k}, v.shape()));
  submit({}, Copy<T>{}, t, block.t.block({k, k}, t.shape()));
  if (k > 0) {  // T₁₂ = −T₁₁·V₁ᴴ·V₂·T₂₂
    const Tile<T> overlap({k, width}, block.v.owner());
    const Tile<T> weighted(overlap.shape(), overlap.owner());
    submit({}, Gemm<T>{{.op_a = Op::adjoint, .beta = 0}}, block.v.block({k, 0}, {v.shape().rows, k}), v, overlap);
    submit({}, Gemm<T>{{.beta = 0}}, block.t.block({}, {k, k}), overlap, weighted);
    submit({}, Gemm<T>{{.alpha = -1, .beta = 0}}, weighted, t, block.t.block({0, k}, {k, width}));
  }
  if (block.filled == block.v.shape().cols) {
    cache_.release(block.v, NextUse::next_stage);
    cache_.release(block.t, NextUse::next_stage);
  }
}

template <class T> void BlockReflectors<T>::ungqr(const Matrix<T>& x) const {
  shift(x, 1);
  apply(Side::left, Op::none, x, true);
}

template <class T> void BlockReflectors<T>::unmqr(const std::vector<Tile<T>>& panels) const {
  // A block takes three tasks on each panel. The next block is fetched meanwhile, and no more.
  if (cache_.streams()) TileCache::limit_tasks_ahead(6 * std::ssize(panels) + 2);
  for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) {
    for (const Tile<T>& panel : panels) apply(*block, Op::none, Op::none, Matrix<T>(panel), {0, panel.shape().cols});
    cache_.release(block->v, NextUse::next_sweep);
    block->v.retire();
    block->t.retire();
  }
}

template <class T> void BlockReflectors<T>::apply(Side side, Op op, const Matrix<T>& x, bool is_identity) const {
  // X·op(Q) is the adjoint of op(Q)ᴴ·Xᴴ.
  const Op turn = side == Side::left ? Op::none : Op::adjoint;
  if (side == Side::right) op = opposite(op);
  const Shape shape = x.shape().under(turn);
  // A block goes to each rank once. One rank finishes a column of tiles at a time, which then may leave its GPUs.
  const Index width = job().ranks().count() > 1 && !cache_.streams() ? std::max<Index>(shape.cols, 1) : x.tile_size();
  for (const Range cols : cuts(shape.cols, width, width)) {
    if (cache_.streams()) TileCache::limit_tasks_ahead(tuning().reflector_tasks_ahead);
    for (std::size_t k = 0; k < blocks_.size(); ++k) {
      const Block& block = blocks_[op == Op::none ? blocks_.size() - 1 - k : k];
      // The identity's earlier columns are still zero in the block's rows.
      const Range live = is_identity ? cols & Range{block.first, shape.cols} : cols;
      for (Index first = live.begin; first < live.end; first = round_up(first + 1, x.tile_size()))
        apply(block, op, turn, x, {first, std::min(live.end, round_up(first + 1, x.tile_size()))});
      if (live.size() > 0) block.v.retire();
    }
    for (const Piece<T>& piece : pieces(x, Region{{0, shape.rows}, cols}.under(turn)))
      cache_.release(piece.block, NextUse::next_stage);
  }
}

template <class T> void BlockReflectors<T>::apply(const Block& block, Op op, Op turn, const Matrix<T>& x, Range cols) {
  std::vector<std::pair<Tile<T>, Tile<T>>> parts;  // of V and of X
  Index top = 0;
  for (const Range run : block.rows) {
    for (const Piece<T>& piece : pieces(x, Region{run, cols}.under(turn))) {
      const Index height = piece.region.under(turn).rows.size();
      parts.emplace_back(block.v.row_range(std::exchange(top, top + height), height), piece.block);
    }
  }
  // Each rank adds up its own tiles, so that none of them travels.
  std::map<int, Tile<T>> projections;
  for (const auto& [v, entries] : parts) {
    const auto [projection, is_new] =
        projections.try_emplace(entries.owner(), Shape{block.filled, cols.size()}, entries.owner());
    submit({}, Gemm<T>{{.op_a = Op::adjoint, .op_b = turn, .beta = is_new ? 0. : 1.}}, v, entries, projection->second);
  }
  const Tile<T>& projection = projections.at(parts.front().second.owner());
  for (const auto& [rank, part] : projections) {
    if (rank != projection.owner()) submit({}, Add<T>{{1, 1}}, part, projection);
  }
  const Tile<T> w(projection.shape(), projection.owner());
  submit({}, Gemm<T>{{.op_a = op, .beta = 0}}, block.t, projection, w);
  top = 0;
  for (const auto& [v, entries] : parts)
    subtract_reflected({}, turn, v, std::exchange(top, top + v.shape().rows), w, entries);
}

template <class T> Number BlockReflectors<T>::determinant() const {
  Number product = 1;
  for (const Block& block : blocks_) {
    for (const Number tau : diagonal_of(Matrix<T>(block.t))) {
      if (tau != 0.0) product *= -tau / std::conj(tau);
    }
  }
  return product;
}

#define INSTANTIATE(T) template class BlockReflectors<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
