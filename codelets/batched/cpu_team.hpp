// The team of one CPU worker. Small members take plain loops, since a call of BLAS would cost more than their work.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "codelets/backend/blas.hpp"
#include "codelets/backend/lapack.hpp"
#include "codelets/batched/cpu_blocks.hpp"

namespace starla::core::batched {

class CpuTeam {
 public:
  /// f(), by one thread.
  template <class F> void once(F f) const { f(); }

  /// f(i) for every index, in any order.
  template <class F> void for_each(int count, F f) const {
#pragma omp simd
    for (int i = 0; i < count; ++i) f(i);
  }

  /// f(i, j) for every entry, in any order. `is_by_rows` tells the order in which they lie in the caller's array.
  template <class F> void for_each(int rows, int cols, bool /*is_by_rows*/, F f) const {
    for (int j = 0; j < cols; ++j) for_each(rows, [&](int i) { f(i, j); });
  }

  /// to(i, j) := entry(i, j).
  template <class T, class F> void assign(Block<T> to, bool is_by_rows, F entry) const {
    for_each(to.rows, to.cols, is_by_rows, [&](int i, int j) { to(i, j) = entry(i, j); });
  }

  /// f(i, j) for every entry, and whether that was true for any.
  template <class F> bool any_of(int rows, int cols, bool /*is_by_rows*/, F f) const {
    int found = 0;
    for (int j = 0; j < cols; ++j) {
#pragma omp simd reduction(| : found)
      for (int i = 0; i < rows; ++i) found |= static_cast<int>(f(i, j));
    }
    return found != 0;
  }

  /// add(sum, i) for every index, with partial sums joined by +=.
  template <class Sum, class F> Sum reduce(int count, F add) const {
    Sum sum{};
    for (int i = 0; i < count; ++i) add(sum, i);
    return sum;
  }

  /// The largest magnitude in each row of op(A).
  template <class T> void row_maxima(Op op, Block<T> a, Real<T>* maxima) const {
    if (op == Op::none) return fold_columns(a, maxima, [](Real<T> x, Real<T> y) { return larger(x, y); });
    for (int j = 0; j < a.cols; ++j) {
      Real<T> largest = 0;
#pragma omp simd reduction(max : largest)
      for (int i = 0; i < a.rows; ++i) largest = larger(largest, abs1(a(i, j)));
      maxima[j] = largest;
    }
  }

  /// The sum of the magnitudes in each row of op(A).
  template <class T> void row_sums(Op op, Block<T> a, Real<T>* sums) const {
    if (op == Op::none) return fold_columns(a, sums, std::plus<>());
    for (int j = 0; j < a.cols; ++j) sums[j] = sum_of<Real<T>>(0, a.rows, [&](int i) { return abs1(a(i, j)); });
  }

  /// C := A·B, or with `adds` C + A·B.
  template <class T> void gemm(Block<T> a, Block<T> b, Block<T> c, bool adds = false) const {
    if (a.cols > least_for_blas<T> / 2)
      return core::gemm<T, T>(Cpu{}, {.beta = adds ? 1 : 0}, a.view(), b.view(), c.view());
    for (int j = 0; j < c.cols; ++j) {
      for (int i = 0; i < c.rows; ++i) {
        T sum = adds ? c(i, j) : T(0);
        for (int k = 0; k < a.cols; ++k) sum = multiply_add(a(i, k), b(k, j), sum);
        c(i, j) = sum;
      }
    }
  }

  /// X := op(a triangle of A)⁻¹·X.
  template <class T> void trsm(Triangle t, Block<T> a, Block<T> x) const {
    const int n = a.rows;
    if (n > least_for_blas<T> / 2) return trsm_by_blocks(t, a, x);
    for (int step = 0; step < n; ++step) {
      const int k = t.acts_as_lower() ? step : n - 1 - step;
      const int first = t.uplo == Uplo::lower ? k + 1 : 0, end = t.uplo == Uplo::lower ? n : k;
      const T inverse = t.diag == Diag::unit ? T(1) : inverse_of(a(k, k));
      for (int j = 0; j < x.cols; ++j) {
        if (t.op == Op::none)
          subtract_multiple(end - first, x(k, j) = x(k, j) * inverse, &a(first, k), &x(first, j));
        else
          x(k, j) = (x(k, j) - sum_of<T>(first, end, [&](int i) { return conj(a(i, k)) * x(i, j); })) * conj(inverse);
      }
    }
  }

  /// judge(i, j, (A·X)(i, j), (|A|·|X|)(i, j)) for a square A, and whether that was true for any entry.
  template <class T, class F>
  bool any_of_product(int order, int cols, Strided<const T> a, Strided<const T> x, F judge) const {
    if (order > least_for_blas<T>)
      return cols > 4 ? any_of_wide_product(order, cols, a, x, judge) : any_of_narrow_product(order, cols, a, x, judge);
    bool found = false;
    for (int j = 0; j < cols; ++j) {
      for (int i = 0; i < order; ++i) {
        const T product = sum_of<T>(0, order, [&](int k) { return a(i, k) * x(k, j); });
        found |= judge(i, j, product, sum_of<Real<T>>(0, order, [&](int k) { return abs1(a(i, k)) * abs1(x(k, j)); }));
      }
    }
    return found;
  }

  /// A := L, in the lower triangle. A pivot that fails is not positive afterwards.
  template <class T> void potrf(Block<T> a) const {
    if (a.rows > 4 * least_for_blas<T>) {
      int info = 0;
      core::potrf(Cpu{}, a.view(), &info);
      if (info > 0) a(info - 1, info - 1) = 0;
      return;
    }
    for (int k = 0; k < a.rows; ++k) {
      for (int j = 0; j < k; ++j) subtract_multiple(a.rows - k, conj(a(k, j)), &a(k, j), &a(k, k));
      const Real<T> root = std::sqrt(real(a(k, k))), inverse = 1 / root;
      for_each(a.rows - k, [&](int i) { a(k + i, k) = a(k + i, k) * inverse; });
      a(k, k) = root;
    }
  }

  /// A := L and U, with partial pivoting. The pivots count from 0.
  template <class T> void getrf(Block<T> a, int* pivots) const {
    const int n = a.rows;
    if (n > 2 * least_for_blas<T>) return getrf_by_blocks(a, pivots);
    for (int k = 0; k < n; ++k) {
      int p = k;
      Real<T> largest = 0;
      for (int i = k; i < n; ++i) {
        p = abs1(a(i, k)) > largest ? i : p;
        largest = larger(largest, abs1(a(i, k)));
      }
      pivots[k] = p;
      if (largest == 0) continue;
      for (int j = 0; j < n; ++j) std::swap(a(k, j), a(p, j));
      const T pivot = a(k, k), inverse = inverse_of(pivot);
      for_each(n - k - 1, [&](int i) { a(k + 1 + i, k) = divided(a(k + 1 + i, k), pivot, inverse); });
      for (int j = k + 1; j < n; ++j) subtract_multiple(n - k - 1, a(k, j), &a(k + 1, k), &a(k + 1, j));
    }
  }

  /// For each row, where the interchanges take it.
  static void find_places(int order, const int* pivots, int* places) {
    std::iota(places, places + order, 0);
    for (int k = order - 1; k >= 0; --k) std::swap(places[k], places[pivots[k]]);
  }

 private:
  template <class T> static constexpr int least_for_blas = is_complex<T> ? 8 : 12;

  /// y −= factor·x.
  template <class T> void subtract_multiple(int count, T factor, const T* x, T* y) const {
    for_each(count, [&](int i) { y[i] = multiply_add(-factor, x[i], y[i]); });
  }

  template <class T, class F> void fold_columns(Block<T> a, Real<T>* sizes, F join) const {
    for_each(a.rows, [&](int i) { sizes[i] = abs1(a(i, 0)); });
    for_each(a.rows, a.cols - 1, false, [&](int i, int j) { sizes[i] = join(sizes[i], abs1(a(i, j + 1))); });
  }

  /// The product of the entries as `entry` changes them, by columns.
  template <class T, class F>
  auto product_of(int order, int cols, Strided<const T> a, Strided<const T> x, F entry) const {
    using U = decltype(entry(T{}));
    std::vector<U> product(Index{order} * (order + 2 * cols));
    const Block<U> all{product.data(), order, order + 2 * cols, order};
    for_each(order, cols, false, [&](int i, int j) { all(i, cols + j) = entry(x(i, j)); });
    for_each(order, order, false, [&](int i, int j) { all(i, 2 * cols + j) = entry(a(i, j)); });
    gemm(all.col_range(2 * cols, order), all.col_range(cols, cols), all.col_range(0, cols));
    return product;
  }

  template <class T, class F>
  bool any_of_narrow_product(int order, int cols, Strided<const T> a, Strided<const T> x, F judge) const {
    std::vector<T> product(order);
    std::vector<Real<T>> terms(order);
    bool found = false;
    for (int j = 0; j < cols; ++j) {
      multiply_vector(order, a, x.from({0, j}), product.data(), terms.data());
      for (int i = 0; i < order; ++i) found |= judge(i, j, product[i], terms[i]);
    }
    return found;
  }

  template <class T, class F>
  bool any_of_wide_product(int order, int cols, Strided<const T> a, Strided<const T> x, F judge) const {
    const auto product = product_of(order, cols, a, x, [](T entry) { return entry; });
    const auto terms = product_of(order, cols, a, x, [](T entry) { return abs1(entry); });
    return any_of(order, cols, false,
                  [&](int i, int j) { return judge(i, j, product[i + j * order], terms[i + j * order]); });
  }
};

/// Calls f(team, k, memory) for each of so many members, with the same bytes of memory for all.
template <class F> void for_each_member(Cpu, Index count, int /*rows*/, Index bytes, F f) {
  std::vector<std::byte> memory(bytes);
  for (Index k = 0; k < count; ++k) f(CpuTeam{}, k, memory.data());
}

/// The same for a whole routine, which is worth compiling for each vector width.
template <class F> STARLA_VECTORISED void for_each_whole_member(Index count, Index bytes, F f) {
  for_each_member(Cpu{}, count, 0, bytes, f);
}

}  // namespace starla::core::batched
