#include "codelets/batched/cpu_blocks.hpp"

#include <algorithm>
#include <vector>

namespace starla::core::batched {
namespace {

/// So many rows of a triangle, or columns of an LU, are taken at a time. Products do the rest.
constexpr int block_order = 8;

/// Calls `take(first, count)` for each block of steps in turn. After each, `update(first, count, next)` must apply the
/// finished steps from `first` on to the `next` ones. Those runs double as in a recursion, so most products are large.
template <class Take, class Update> void in_doubling_runs(int steps, Take take, Update update) {
  for (int done = block_order; done - block_order < steps; done += block_order) {
    take(done - block_order, std::min(done, steps) - (done - block_order));
    const int run = done & -done;
    if (done < steps) update(done - run, run, std::min(run, steps - done));
  }
}

template <class T> void subtract_product(Block<T> a, Block<T> b, Block<T> c) {
  gemm<T, T>(Cpu{}, {.alpha = -1}, a.view(), b.view(), c.view());
}

/// The real and the imaginary part of an entry. GCC does not vectorise a loop that copies a Complex as a whole.
template <class T> struct Parts {
  Real<T> re, im;

  static Parts of(const T& entry) {
    if constexpr (is_complex<T>)
      return {entry.re, entry.im};
    else
      return {entry, 0};
  }
  void store(T& entry) const {
    if constexpr (is_complex<T>)
      entry.re = re, entry.im = im;
    else
      entry = re;
  }
  void add_product(const Parts& a, const Parts& b) {
    re += a.re * b.re;
    if constexpr (is_complex<T>) re -= a.im * b.im, im += a.re * b.im, im += a.im * b.re;
  }
};

/// y −= A·x for the first `width` columns of A, in one pass over y.
template <int width, class T> void subtract_columns(Block<T> a, const T* x, T* __restrict y) {
  Parts<T> factors[width];
  const T* columns[width];
  for (int j = 0; j < width; ++j) factors[j] = Parts<T>::of(-x[j]), columns[j] = &a(0, j);
#pragma GCC ivdep
  for (int i = 0; i < a.rows; ++i) {
    Parts<T> sum = Parts<T>::of(y[i]);
    for (int j = 0; j < width; ++j) sum.add_product(factors[j], Parts<T>::of(columns[j][i]));
    sum.store(y[i]);
  }
}

/// y −= A·x.
template <class T> void subtract_product(Block<T> a, const T* x, T* y) {
  int j = 0;
  for (; j + 4 <= a.cols; j += 4) subtract_columns<4>(a.col_range(j, 4), x + j, y);
  for (; j < a.cols; ++j) subtract_columns<1>(a.col_range(j, 1), x + j, y);
}

template <class T> STARLA_VECTORISED void trsv(Triangle t, Block<T> a, T* x) {
  constexpr int width = 4;
  const int n = a.rows;
  const bool is_forward = t.acts_as_lower(), is_adjoint = t.op != Op::none;
  const auto entry = [&](int i, int j) { return is_adjoint ? conj(a(j, i)) : a(i, j); };
  for (int done = 0; done < n; done += width) {
    const int count = std::min(width, n - done), first = is_forward ? done : n - done - count;
    // The rest of these columns lies under the diagonal block or over it.
    const int top = t.uplo == Uplo::lower ? first + count : 0, bottom = t.uplo == Uplo::lower ? n : first;
    const auto row = [&](int step) { return is_forward ? first + step : first + count - 1 - step; };
    for (int k = first; is_adjoint && k < first + count; ++k)
      x[k] = x[k] - sum_of<T>(top, bottom, [&](int i) { return conj(a(i, k)) * x[i]; });
    for (int step = 0; step < count; ++step) {
      const int k = row(step);
      T sum = x[k];
      for (int before = 0; before < step; ++before) sum = multiply_add(-entry(k, row(before)), x[row(before)], sum);
      x[k] = t.diag == Diag::unit ? sum : sum * inverse_of(entry(k, k));
    }
    if (!is_adjoint) subtract_product(a.block(top, first, bottom - top, count), x + first, x + top);
  }
}

/// It takes a triangle of up to `block_order` rows, with the vector lanes across the columns of X.
template <class T> STARLA_VECTORISED void substitute_in_lanes(Triangle t, Block<T> a, Block<T> x) {
  constexpr int lanes = 16;
  const auto row = [&](int step) { return t.uplo == Uplo::lower ? step : a.rows - 1 - step; };
  T inverses[block_order];
  for (int k = 0; k < a.rows; ++k) inverses[k] = t.diag == Diag::unit ? T(1) : inverse_of(a(row(k), row(k)));
  for (int left = 0; left < x.cols; left += lanes) {
    const int width = std::min(lanes, x.cols - left);
    Real<T> re[block_order][lanes], im[block_order][lanes];
    for (int j = 0; j < lanes; ++j) {
      const T* const column = &x(0, left + std::min(j, width - 1));
      for (int k = 0; k < a.rows; ++k) re[k][j] = real(column[row(k)]), im[k][j] = imag(column[row(k)]);
    }
    for (int k = 0; k < a.rows; ++k) {
      // Row k is finished, and is then taken from the rows after it.
      for (int i = k; i < a.rows; ++i) {
        const auto factor = Parts<T>::of(i == k ? inverses[k] : -a(row(i), row(k)));
#pragma omp simd
        for (int j = 0; j < lanes; ++j) {
          Parts<T> sum{i == k ? 0 : re[i][j], i == k ? 0 : im[i][j]};
          sum.add_product(factor, {re[k][j], im[k][j]});
          re[i][j] = sum.re;
          if constexpr (is_complex<T>) im[i][j] = sum.im;
        }
      }
    }
    for (int j = 0; j < width; ++j) {
      for (int k = 0; k < a.rows; ++k) Parts<T>{re[k][j], im[k][j]}.store(x(row(k), left + j));
    }
  }
}

/// The first of the largest entries, or the first entry if all are NaN.
template <class T> int find_pivot(const T* x, int count) {
  Real<T> largest = 0;
#pragma omp simd reduction(max : largest)
  for (int i = 0; i < count; ++i) largest = larger(largest, abs1(x[i]));
  int found = count;
#pragma omp simd reduction(min : found)
  for (int i = 0; i < count; ++i) found = std::min<int>(found, abs1(x[i]) == largest ? i : count);
  return found < count ? found : 0;
}

/// Factors some columns of A from the diagonal down, left-looking, and interchanges the rows in all columns.
template <class T> STARLA_VECTORISED void factor_panel(Block<T> a, int first, int count, int* pivots) {
  const int n = a.rows, end = first + count;
  for (int k = first; k < end; ++k) {
    T* const column = &a(0, k);
    for (int j = first; j < k; ++j) {
      for (int i = first; i < j; ++i) column[j] = multiply_add(-a(j, i), column[i], column[j]);
    }
    subtract_product(a.block(k, first, n - k, k - first), column + first, column + k);
    pivots[k] = k + find_pivot(column + k, n - k);
    for (int j = first; j < end; ++j) std::swap(a(k, j), a(pivots[k], j));
    const T pivot = column[k], inverse = inverse_of(pivot);
    if (abs1(pivot) == 0) continue;
#pragma omp simd
    for (int i = k + 1; i < n; ++i) column[i] = divided(column[i], pivot, inverse);
  }
  for (const Block<T> side : {a.col_range(0, first), a.col_range(end, n - end)}) {
    for (int j = 0; j < side.cols; ++j) {
      T* const column = &side(0, j);
      for (int k = first; k < end; ++k) std::swap(column[k], column[pivots[k]]);
    }
  }
}

template <class T>
STARLA_VECTORISED void multiply(int order, Strided<const T> a, const T* x, T* product, Real<T>* terms) {
  if (a.col_step == 1) {
    for (int i = 0; i < order; ++i) {
      const T* const row = &a(i, 0);
      product[i] = sum_of<T>(0, order, [&](int k) { return row[k] * x[k]; });
      terms[i] = sum_of<Real<T>>(0, order, [&](int k) { return abs1(row[k]) * abs1(x[k]); });
    }
    return;
  }
  std::fill_n(product, order, T(0));
  std::fill_n(terms, order, Real<T>(0));
  for (int k = 0; k < order; ++k) {
    const T factor = x[k];
    for (int i = 0; i < order; ++i) {
      product[i] = multiply_add(a(i, k), factor, product[i]);
      terms[i] += abs1(a(i, k)) * abs1(factor);
    }
  }
}

}  // namespace

template <class T> void getrf_by_blocks(Block<T> a, int* pivots) {
  const auto update = [&](int first, int count, int next) {
    const int done = first + count, below = a.rows - done;
    const Block<T> u = a.block(first, done, count, next);
    trsm_by_blocks({Uplo::lower, Op::none, Diag::unit}, a.block(first, first, count, count), u);
    subtract_product(a.block(done, first, below, count), u, a.block(done, done, below, next));
  };
  in_doubling_runs(
      a.rows, [&](int first, int count) { factor_panel(a, first, count, pivots); }, update);
}

template <class T> void trsm_by_blocks(Triangle t, Block<T> a, Block<T> x) {
  if (x.cols <= 2) {
    for (int j = 0; j < x.cols; ++j) trsv(t, a, &x(0, j));
    return;
  }
  if (t.op != Op::none) return leaf::trsm<T>(Cpu{}, Side::left, t, a.view(), x.view());
  // Steps count from the top of a lower triangle, and from the bottom of an upper one.
  const auto start = [&](int step, int count) { return t.uplo == Uplo::lower ? step : a.rows - step - count; };
  const auto rows_of_x = [&](int step, int count) { return x.block(start(step, count), 0, count, x.cols); };
  const auto take = [&](int step, int count) {
    substitute_in_lanes(t, a.block(start(step, count), start(step, count), count, count), rows_of_x(step, count));
  };
  in_doubling_runs(a.rows, take, [&](int step, int count, int next) {
    subtract_product(a.block(start(step + count, next), start(step, count), next, count), rows_of_x(step, count),
                     rows_of_x(step + count, next));
  });
}

template <class T> void multiply_vector(int order, Strided<const T> a, Strided<const T> x, T* product, Real<T>* terms) {
  std::vector<T> packed(order);
  for (int k = 0; k < order; ++k) packed[k] = x(k);
  multiply(order, a, packed.data(), product, terms);
}

#define INSTANTIATE(T)                                        \
  template void getrf_by_blocks(Block<T>, int*);              \
  template void trsm_by_blocks(Triangle, Block<T>, Block<T>); \
  template void multiply_vector(int, Strided<const T>, Strided<const T>, T*, Real<T>*);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
