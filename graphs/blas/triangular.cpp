#include "graphs/blas/triangular.hpp"

#include "codelets/blas/gemm.hpp"
#include "codelets/blas/trmm.hpp"
#include "codelets/blas/trsm.hpp"
#include "graphs/base/blocks.hpp"
#include "tasks/submit.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {
namespace {

/// The blocks of a product with a triangle, numbered so that block k of B feeds only the later ones.
template <class T> class TriangularBlocks {
 public:
  TriangularBlocks(Side side, Triangle triangle, const Matrix<T>& a, const Matrix<T>& b)
      : a_(a),
        b_(b),
        op_(triangle.op),
        turn_(side == Side::left ? Op::none : Op::adjoint),
        runs_(cuts(a.rows(), a.tile_size(), b.tile_size())),
        cache_(a.bytes() / 2 + b.bytes(), std::max(a.tile_bytes(), b.tile_bytes())) {
    if ((side == Side::left) != triangle.acts_as_lower()) std::ranges::reverse(runs_);
  }

  Index count() const { return std::ssize(runs_); }
  /// The parts of B that are independent of each other.
  std::vector<Range> strips() const { return cuts(b_.shape().under(turn_).cols, b_.tile_size(), b_.tile_size()); }
  Tile<T> diagonal(Index k) const { return block_at(a_, {runs_[k], runs_[k]}); }
  Tile<T> b(Index k, Range strip) const { return block_at(b_, Region{runs_[k], strip}.under(turn_)); }

  /// Adds α times the share of block k to block i.
  void add(Priority priority, double alpha, Index k, Index i, Range strip) const {
    const Tile<T> factor = block_at(a_, Region{runs_[i], runs_[k]}.under(turn_).under(op_));
    if (turn_ == Op::none)
      submit(priority, Gemm<T>{{.op_a = op_, .alpha = alpha}}, factor, b(k, strip), b(i, strip));
    else
      submit(priority, Gemm<T>{{.op_b = op_, .alpha = alpha}}, b(k, strip), factor, b(i, strip));
    cache_.release(factor, NextUse::later);
    if (strip.end == b_.shape().under(turn_).cols) factor.retire();
  }

 private:
  const Matrix<T>& a_;
  const Matrix<T>& b_;
  Op op_, turn_;
  std::vector<Range> runs_;
  TileCache cache_;
};

template <class T> void substitute(const Trsm<T>& solve, const Matrix<T>& a, const Matrix<T>& b) {
  const TriangularBlocks<T> blocks(solve.side, solve.triangle, a, b);
  const Index n = blocks.count();
  // A backward solve usually follows a forward one, so all its tasks get lower priorities.
  const auto urgency = [&](Index k) { return Priority{(solve.triangle.acts_as_lower() ? 0 : -n) - k}; };
  for (const Range strip : blocks.strips()) {
    for (Index k = 0; k < n; ++k) {
      submit(urgency(k), solve, blocks.diagonal(k), blocks.b(k, strip));
      for (Index i = k + 1; i < n; ++i) blocks.add(urgency(i), -1, k, i, strip);
    }
  }
}

}  // namespace

template <class T> void trsm(Side side, Triangle triangle, const Matrix<T>& a, const Matrix<T>& b) {
  substitute(Trsm<T>{side, triangle}, a, b);
}

template <class T> void rough_trsv(Triangle triangle, const Matrix<T>& a, const Matrix<T>& x) {
  substitute(Trsm<T>{Side::left, triangle, true}, a, x);
}

template <class T> void trmm(Side side, Triangle triangle, const Matrix<T>& a, const Matrix<T>& b) {
  const TriangularBlocks<T> blocks(side, triangle, a, b);
  for (const Range strip : blocks.strips()) {
    for (Index k = blocks.count() - 1; k >= 0; --k) {
      for (Index i = k + 1; i < blocks.count(); ++i) blocks.add({}, 1, k, i, strip);
      submit({}, Trmm<T>{side, triangle, 1}, blocks.diagonal(k), blocks.b(k, strip));
    }
  }
}

#define INSTANTIATE(T)                                                    \
  template void trsm(Side, Triangle, const Matrix<T>&, const Matrix<T>&); \
  template void rough_trsv(Triangle, const Matrix<T>&, const Matrix<T>&); \
  template void trmm(Side, Triangle, const Matrix<T>&, const Matrix<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
