#include "graphs/qr/block_reflectors.hpp"

#include "codelets/blas/gemm.hpp"
#include "codelets/elementwise/clear.hpp"
#include "codelets/elementwise/copy.hpp"
#include "tasks/runtime.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

template <class T> void BlockReflectors<T>::start(Range rows, Index count, std::vector<Index> stack) {
  rows_ = rows;
  left_ = count;
  stack_ = std::move(stack);
}

template <class T> void BlockReflectors<T>::add(const std::pair<Tile<T>, Tile<T>>& reflectors) {
  const Index width = std::min(reflectors.first.shape().cols, left_);
  const Tile<T> v = reflectors.first.block({}, {rows_.size(), width});
  const Tile<T> t = reflectors.second.block({}, {width, width});
  if (blocks_.empty() || blocks_.back().filled == blocks_.back().v.shape().cols) {
    const Index cols = std::min(plan_.logged_width, left_);
    blocks_.push_back({stack_, rows_, {{rows_.size(), cols}, v.owner()}, {{cols, cols}, v.owner()}});
    submit({}, Clear<T>{}, blocks_.back().v);
    submit({}, Clear<T>{}, blocks_.back().t);
  }
  Block& block = blocks_.back();
  const Index k = block.filled;
  submit({}, Copy<T>{}, v, block.v.block({k, k}, v.shape()));
  submit({}, Copy<T>{}, t, block.t.block({k, k}, t.shape()));
  if (k > 0) {  // T₁₂ = −T₁₁·V₁ᴴ·V₂·T₂₂
    const Tile<T> overlap({k, width}, block.v.owner());
    const Tile<T> weighted(overlap.shape(), overlap.owner());
    submit({}, Gemm<T>{{.op_a = Op::adjoint, .beta = 0}}, block.v.block({k, 0}, {rows_.size(), k}), v, overlap);
    submit({}, Gemm<T>{{.beta = 0}}, block.t.block({}, {k, k}), overlap, weighted);
    submit({}, Gemm<T>{{.alpha = -1, .beta = 0}}, weighted, t, block.t.block({0, k}, {k, width}));
  }
  block.filled += width;
  rows_.begin += width;
  left_ -= width;
  if (plan_.streams_vectors && block.filled == block.v.shape().cols) {
    block.v.evict();
    block.t.evict();
  }
}

template <class T> void BlockReflectors<T>::apply(Op op, const Matrix<T>& x) const {
  for (const Range cols : cuts(x.shape().under(op).cols, x.tile_size(), x.tile_size())) {
    if (plan_.streams_vectors) runtime().narrow_task_window(16);
    for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) apply(*block, op, x, cols);
    for (const Piece<T>& piece : pieces(x, Region{{0, x.shape().under(op).rows}, cols}.under(op))) {
      if (plan_.streams_vectors) piece.block.evict();
    }
  }
}

template <class T> void BlockReflectors<T>::apply(const Block& block, Op op, const Matrix<T>& x, Range cols) const {
  const Index size = x.tile_size();
  std::vector<std::pair<Tile<T>, Tile<T>>> parts;  // of V and of X
  for (Index k = block.rows.begin / size; k * size < block.rows.end; ++k) {
    const Range run = block.rows & Range{k * size, (k + 1) * size};
    const Index moved = block.stack.empty() ? 0 : (block.stack[k] - k) * size;
    parts.emplace_back(block.v.row_range(run.begin - block.rows.begin, run.size()),
                       block_at(x, Region{{run.begin + moved, run.end + moved}, cols}.under(op)));
  }
  const Tile<T> projection({block.filled, cols.size()}, parts.front().second.owner());
  const Tile<T> w(projection.shape(), projection.owner());
  double beta = 0;
  for (const auto& [v, entries] : parts)
    submit({}, Gemm<T>{{.op_a = Op::adjoint, .op_b = op, .beta = std::exchange(beta, 1)}}, v, entries, projection);
  submit({}, Gemm<T>{{.beta = 0}}, block.t, projection, w);
  const bool is_plain = op == Op::none;
  for (const auto& [v, entries] : parts)
    submit({}, Gemm<T>{{.op_a = op, .op_b = op, .alpha = -1}}, is_plain ? v : w, is_plain ? w : v, entries);
  block.v.retire();
}

#define INSTANTIATE(T) template class BlockReflectors<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
