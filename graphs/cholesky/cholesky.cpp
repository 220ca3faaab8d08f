#include "graphs/cholesky/cholesky.hpp"

#include "codelets/blas/gemm.hpp"
#include "codelets/blas/herk.hpp"
#include "codelets/blas/trmm.hpp"
#include "codelets/blas/trsm.hpp"
#include "codelets/cholesky/lauum.hpp"
#include "codelets/cholesky/trtri.hpp"
#include "graphs/base/blocks.hpp"
#include "tasks/submit.hpp"
#include "tasks/tile_cache.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

// Beyond the GPUs' budgets, a triangle is worked on in groups of tile columns or rows. A group stays on the GPUs while
// the rest streams past it once.

/// L := L⁻¹, from the last column backwards and with true solves. Other orders lose digits on smooth kernels.
template <class T> void trtri(const Matrix<T>& l, const TileCache& cache) {
  const Index n = l.tile_rows();
  const auto urgency = [&](Index j, Index k) { return Priority{cache.streams() ? 0 : (j - 2 * n) * n + k}; };
  const auto apply_column = [&](Index k, Range columns, bool is_last_use) {
    for (Index i = k + 1; i < n; ++i) {
      for (Index j = columns.begin; j < columns.end; ++j)
        submit(urgency(j, k), Gemm<T>{{.alpha = -1}}, l(i, k), l(k, j), l(i, j));
      if (is_last_use) cache.release(l(i, k), NextUse::later);
    }
    for (Index j = columns.begin; j < columns.end; ++j)
      submit(urgency(j, k), Trmm<T>{Side::left, {}, -1}, l(k, k), l(k, j));
    if (is_last_use) cache.release(l(k, k), NextUse::later);
  };
  for (Index end = n, begin = 0; end > 0; end = begin) {
    begin = end - (cache.streams() ? cache.lines_in_group(end, [&](Index line) { return n - end + line + 1; }) : 1);
    for (Index k = n - 1; k >= end; --k) apply_column(k, {begin, end}, true);
    for (Index j = end - 1; j >= begin; --j) {
      const Step step(j);
      for (Index k = end - 1; k > j; --k) apply_column(k, {j, j + 1}, j == begin);
      for (Index i = j + 1; i < n; ++i) submit(urgency(j, n), Trsm<T>{Side::right, {}}, l(j, j), l(i, j));
      submit(urgency(j, n), Trtri<T>{}, l(j, j));
    }
  }
}

/// The lower triangle of L := Lᴴ·L.
template <class T> void lauum(const Matrix<T>& l, const TileCache& cache) {
  const Index n = l.tile_rows();
  const auto urgency = [&](Index k) { return Priority{cache.streams() ? 0 : -2 * n * n - k}; };
  const auto add_rows = [&](Range rows, Range targets, bool is_last_use) {
    for (Index j = 0; j < targets.end; ++j) {
      for (Index i = std::max(j, targets.begin); i < targets.end; ++i) {
        for (Index k = rows.begin; k < rows.end; ++k) {
          if (i == j)
            submit(urgency(k), Herk<T>{Uplo::lower, Op::adjoint, 1}, l(k, j), l(j, j));
          else
            submit(urgency(k), Gemm<T>{{.op_a = Op::adjoint}}, l(k, i), l(k, j), l(i, j));
        }
        if (is_last_use) cache.release(l(i, j), NextUse::later);
      }
    }
  };
  for (Index begin = 0, end = 0; begin < n; begin = end) {
    end = begin + (cache.streams() ? cache.lines_in_group(n - begin, [&](Index line) { return begin + line + 1; }) : 1);
    const Step step(begin);
    add_rows({begin, end}, {0, begin}, true);
    for (Index k = begin; k < end; ++k) {
      add_rows({k, k + 1}, {begin, k}, k + 1 == end);
      for (Index j = 0; j < k; ++j) submit(urgency(k), Trmm<T>{Side::left, {.op = Op::adjoint}, 1}, l(k, k), l(k, j));
      submit(urgency(k), Lauum<T>{}, l(k, k));
    }
  }
}

/// The steps of the factorisation, in the two orders that it takes them.
template <class T> class CholeskySteps {
 public:
  explicit CholeskySteps(const Matrix<T>& a)
      : a_(a), n_(a.tile_rows()), cache_(a.bytes() / 2 + n_ * a.tile_bytes(), a.tile_bytes()) {}

  std::vector<Tile<DiagonalStatistics>> run() && {
    if (cache_.streams())
      left_looking(n_);
    else
      right_looking();
    return std::move(pivots_);
  }

 private:
  /// In core, the upper rows come first, since the tiles arrive from the host by rows.
  Priority urgency(Index k, Index i, Index j) const {
    if (cache_.streams()) return {stage_};
    return {5 * n_ - 3 * i - j - k, i <= k + 1 ? Lane::critical : Lane::bulk};
  }

  void update(Index k, Index i, Index j) const {
    if (i == j)
      submit(urgency(k, j, j), Herk<T>{Uplo::lower, Op::none, -1, j == k + 1}, a_(j, k), a_(j, j));
    else
      submit(urgency(k, i, j), Gemm<T>{{.op_b = Op::adjoint, .alpha = -1}}, a_(i, k), a_(j, k), a_(i, j));
  }

  void finish_column(Index k, Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      if (i == k)
        submit(urgency(k, k, k), Potrf<T>{k * a_.tile_size(), k > 0 && n_ - k >= tuning().busy_trailing_tiles},
               a_(k, k), pivots_.emplace_back(Tile<DiagonalStatistics>::summary(a_(k, k).owner())));
      else
        submit(urgency(k, i, k), Trsm<T>{Side::right, {.op = Op::adjoint}}, a_(k, k), a_(i, k));
    }
  }

  void right_looking() {
    // If the tiles arrive by rows, the tasks that they allow soon take longer than the other transfers.
    for (Index i = 0; i < n_; ++i) {
      for (Index j = 0; j <= i; ++j) cache_.prefetch(a_(i, j), urgency(0, i, 0).value);
    }
    for (Index k = 0; k < n_; ++k) {
      const Step step(k);
      finish_column(k, {k, n_});
      a_(k, k).retire();
      for (Index j = k + 1; j < n_; ++j) {
        for (Index i = j; i < n_; ++i) update(k, i, j);
        a_(j, k).retire();
      }
    }
  }

  /// Factors the tile rows above `end`, a group of rows at a time. A group's tiles arrive column by column, and row j
  /// leaves after column j, so the bus has an even load.
  void left_looking(Index end) {
    Index begin = end - 1;
    while (begin > 0 && (end - begin + 1) * begin <= cache_.group_tiles()) --begin;
    if (begin > 0) left_looking(begin);
    for (Index j = 0; j < end; ++j, --stage_) {
      const Step step(j);
      const Range rows{std::max(j, begin), end};
      for (Index k = 0; k < j; ++k) {
        for (Index i = rows.begin; i < end; ++i) update(k, i, j);
        cache_.release(a_(j, k), NextUse::later);
      }
      finish_column(j, rows);
      cache_.release(a_(j, j), NextUse::later);
    }
  }

  const Matrix<T>& a_;
  Index n_;
  TileCache cache_;
  Index stage_ = 0;
  std::vector<Tile<DiagonalStatistics>> pivots_;
};

}  // namespace

template <class T> std::vector<Tile<DiagonalStatistics>> potrf(const Matrix<T>& a) { return CholeskySteps<T>(a).run(); }

template <class T> void potri(const Matrix<T>& l) {
  const TileCache cache(lower_bytes(l), l.tile_bytes());
  trtri(l, cache);
  lauum(l, cache);
}

#define INSTANTIATE(T)                                                    \
  template std::vector<Tile<DiagonalStatistics>> potrf(const Matrix<T>&); \
  template void potri(const Matrix<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
