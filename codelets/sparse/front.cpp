#include "codelets/sparse/front.hpp"

#include <algorithm>

#include "codelets/backend/blas.hpp"

namespace starla::core {
namespace {

template <class W> double largest_magnitude(const W* x, Index count) {
  double largest = 0;
#pragma omp simd reduction(max : largest)
  for (Index i = 0; i < count; ++i) largest = largest < abs1(x[i]) ? abs1(x[i]) : largest;
  return largest;
}

/// Divides the first column by its top entry, and subtracts its multiples from the other columns.
template <class W> STARLA_VECTORISED void eliminate_first_column(View<W> a) {
  const W pivot = a(0, 0);
  // A quotient keeps the multipliers of equal rows at exactly 1, so that those rows cancel.
  for (Index i = 1; i < a.rows; ++i) a(i, 0) = quotient(a(i, 0), pivot);
  for (Index j = 1; j < a.cols; ++j) {
    const W above = a(0, j);
#pragma omp simd
    for (Index i = 1; i < a.rows; ++i) a(i, j) -= a(i, 0) * above;
  }
}

template <class W> class Eliminator {
 public:
  Eliminator(const FrontalMatrix<W>& front, Pivoting pivoting)
      : front_(front), a_(front.entries), pivoting_(pivoting) {}

  Elimination run() {
    // A small front is not worth the calls of the BLAS.
    constexpr Index small = 16;
    if (a_.rows <= small) return {factor_unblocked(0, front_.candidates, a_.cols), has_failed_};
    Index done = 0;
    // A column that was passed over may have become stable since.
    for (Index before = -1; before < done && done < front_.candidates && !has_failed_;) {
      before = done;
      done = factor_columns(done, front_.candidates);
    }
    update(0, done, front_.candidates, a_.cols);
    return {done, has_failed_};
  }

 private:
  /// Factors the columns from `first` to `end` recursively, and returns the end of the pivots. The columns without a
  /// pivot follow those, and are up to date.
  Index factor_columns(Index first, Index end) {
    constexpr Index narrow_panel = 8;
    if (end - first <= narrow_panel) return factor_unblocked(first, end, end);
    const Index middle = first + (end - first) / 2;
    const Index left = factor_columns(first, middle);
    update(first, left, middle, end);
    const Index untried = end - middle;
    for (Index k = 0; k < std::min(middle - left, untried); ++k) swap_candidates(left + k, end - 1 - k);
    const Index right = factor_columns(left, left + untried);
    update(left, right, left + untried, end);
    return right;
  }

  /// The same column by column. It updates the columns before `updated_end`.
  Index factor_unblocked(Index first, Index end, Index updated_end) {
    Index k = first;
    while (k < end && !has_failed_) {
      const Index row = pivot_row(k);
      if (row < 0) {
        swap_candidates(k, --end);
        continue;
      }
      swap_rows(k, row);
      eliminate_first_column(a_.block(k, k, a_.rows - k, updated_end - k));
      ++k;
    }
    return k;
  }

  /// −1 if the column has no acceptable pivot.
  Index pivot_row(Index k) {
    if (pivoting_ == Pivoting::positive_diagonal) {
      has_failed_ = !(real(a_(k, k)) > 0);
      return has_failed_ ? -1 : k;
    }
    const W* const column = &a_(0, k);
    const double best = largest_magnitude(column + k, front_.candidates - k);
    const double largest = std::max(best, largest_magnitude(column + front_.candidates, a_.rows - front_.candidates));
    has_failed_ = largest == 0;
    const double threshold = pivoting_ == Pivoting::strict ? 0.5 : 0.03;
    if (has_failed_ || !(best > threshold * largest)) return -1;
    // The matching has chosen the diagonal with the whole matrix in view.
    constexpr double preference = 0.25;
    if (abs1(column[k]) > std::max(preference * best, threshold * largest)) return k;
    return std::find_if(column + k, column + front_.candidates, [&](W x) { return abs1(x) == best; }) - column;
  }

  /// Applies the pivots from `first` to `last` to the columns from `begin` to `end`.
  void update(Index first, Index last, Index begin, Index end) {
    const Index pivots = last - first;
    const Index below = a_.rows - last;
    if (pivots == 0 || has_failed_) return;
    constexpr Index multiply_adds_between_checks = Index{1} << 31;
    const Index step = std::max<Index>(multiply_adds_between_checks / (pivots * (a_.rows - first)), 64);
    for (Index j = begin; j < end; j += step) {
      throw_if_interrupted();
      const View<W> upper = a_.block(first, j, pivots, std::min(step, end - j));
      leaf::trsm<W>(Cpu{}, Side::left, {.diag = Diag::unit}, a_.block(first, first, pivots, pivots), upper);
      if (below > 0)
        gemm<W>(Cpu{}, {.alpha = -1}, a_.block(last, first, below, pivots), upper,
                a_.block(last, j, below, upper.cols));
    }
  }

  void swap_rows(Index i, Index k) {
    if (i == k) return;
    std::swap(front_.rows[i], front_.rows[k]);
    for (Index j = 0; j < a_.cols; ++j) std::swap(a_(i, j), a_(k, j));
  }

  /// The rows move with the columns, so that the diagonal stays.
  void swap_candidates(Index j, Index k) {
    if (j == k) return;
    std::swap(front_.columns[j], front_.columns[k]);
    std::swap_ranges(&a_(0, j), &a_(0, j) + a_.rows, &a_(0, k));
    swap_rows(j, k);
  }

  const FrontalMatrix<W>& front_;
  View<W> a_;
  Pivoting pivoting_;
  bool has_failed_ = false;
};

}  // namespace

template <class W> Elimination eliminate(const FrontalMatrix<W>& front, Pivoting pivoting) {
  return Eliminator<W>(front, pivoting).run();
}

template Elimination eliminate(const FrontalMatrix<double>&, Pivoting);
template Elimination eliminate(const FrontalMatrix<Complex<double>>&, Pivoting);

}  // namespace starla::core
