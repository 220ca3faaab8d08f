#include "codelets/backend/triangular.hpp"
#include "codelets/batched/blocked.cuh"
#include "codelets/batched/lone.hpp"

namespace starla::core::batched {
namespace {

template <class F> void for_each_row(Gpu& gpu, int rows, F f) {
  for_each_entry(gpu, {rows, 1}, [=] __device__(Index i, Index) { f(static_cast<int>(i)); });
}

/// finish(j, the sum of term(i, j) over i) for each column j, by a warp.
template <class Sum, class Term, class Finish> void fold_columns(Gpu& gpu, Shape shape, Term term, Finish finish) {
  for_each_entry(gpu, {warp_size, std::max<Index>(shape.cols, 8)}, [=] __device__(Index lane, Index j) {
    if (j >= shape.cols) return;
    Sum sum{};
#pragma unroll 4
    for (Index i = lane; i < shape.rows; i += warp_size) sum += term(i, j);
    sum = core::detail::join_lanes(sum, warp_size);
    if (lane == 0) finish(j, sum);
  });
}

template <class R> struct LineSize {
  R sum = 0, largest = 0;
  __device__ void operator+=(LineSize other) { *this = {sum + other.sum, larger(largest, other.largest)}; }
};

/// Of the lines of A before it is factored.
template <class R> struct Survey {
  Spread<R> rows, columns;
  Largest<R> norm;
  int faults = 0;       ///< lines that are zero, not finite or near the ends of the range
  int asymmetries = 0;  ///< signs in the first column and on the diagonal that A is not positive definite

  __device__ void operator+=(const Survey& other) {
    rows += other.rows, columns += other.columns, norm += other.norm;
    faults += other.faults, asymmetries += other.asymmetries;
  }
};

/// Of the factors and the result. Each is infinite if a number is not finite.
template <class R> struct LoneFindings { Largest<R> growth, inverse_norm, excess; };

template <class T> __device__ Largest<Real<T>> size_or_infinity(T x) {
  return {is_finite(x) ? abs1(x) : std::numeric_limits<Real<T>>::infinity()};
}

template <class T> Index getrf_work(int order) { return Index{aligned_rows(order) + 512} * order + (1 << 16); }

template <class T> struct LoneLu {
  using R = Real<T>;

  LoneLu(Gpu& gpu, Scratch& scratch, Stack<const T> given, int columns) : n(given.shape.rows) {
    const Stack<T> factors = take_aligned<T>(scratch, 1, n, n), transpose = take_aligned<T>(scratch, 1, n, n);
    copy(gpu, given, factors);
    copy(gpu, given, transpose.transposed());
    lu = factors.view(), rows = transpose.view();
    r = take_aligned<T>(scratch, 1, n, columns).view();
    sizes = scratch.take<LineSize<R>>(2 * n);
    terms = scratch.take<R>(Index{n} * columns);
    pivots = scratch.take<int>(2 * n + 1), places = pivots + n;
    survey = scratch.take<Survey<R>>(1);
    findings = scratch.take<LoneFindings<R>>(1);
  }

  int n;
  View<T> lu, rows, r;  ///< the rows of A are the columns of `rows`
  LineSize<R>* sizes;
  R* terms;
  int *pivots, *places;
  Survey<R>* survey;
  LoneFindings<R>* findings;
};

template <class T> Survey<Real<T>> survey_lines(Gpu& gpu, LoneLu<T> own) {
  using R = Real<T>;
  const int n = own.n;
  fold_columns<LineSize<R>>(
      gpu, {n, 2 * n},
      [=] __device__(Index i, Index j) {
        const R size = abs1(j < n ? own.rows(i, j) : own.lu(i, j - n));
        return LineSize<R>{size, size};
      },
      [=] __device__(Index j, LineSize<R> size) { own.sizes[j] = size; });
  sum_entries(gpu, {n, 1}, own.survey, [=] __device__(Survey<R> & sum, Index i, Index) {
    const LineSize<R> row = own.sizes[i], column = own.sizes[n + i];
    sum.rows.add(row.largest), sum.columns.add(column.largest), sum.norm += {column.sum};
    sum.faults += row.sum > R(0x1p-40) && column.sum > R(0x1p-40) && row.sum < R(0x1p40) ? 0 : 1;
    const R gap = abs1(own.lu(i, 0) - conj(own.rows(i, 0)));
    sum.asymmetries += real(own.lu(i, i)) > 0 && gap <= R(1e-3) * row.largest ? 0 : 1;
  });
  return download(gpu, own.survey);
}

template <class T> void substitute_lone(Gpu& gpu, View<T> lu, View<T> x, Op op = Op::none) {
  const Triangle l{Uplo::lower, op, Diag::unit}, u{Uplo::upper, op};
  for (const Triangle t : {op == Op::none ? l : u, op == Op::none ? u : l})
    x.cols == 1 ? rough_trsv<T>(gpu, t, lu, x) : core::trsm<T>(gpu, Side::left, t, lu, x);
}

template <class T> void invert_lone(Gpu& gpu, LoneLu<T> own, Stack<T> x) {
  using R = Real<T>;
  for_each_entry(gpu, own.r.shape(), [=] __device__(Index i, Index j) { own.r(i, j) = own.places[j] == i ? 1 : 0; });
  substitute_lone(gpu, own.lu, own.r);
  copy(gpu, Stack<T>{{1, own.r.shape(), 1, own.r.ld}, own.r.data}, x);
  fold_columns<R>(
      gpu, own.r.shape(), [=] __device__(Index i, Index j) { return abs1(own.r(i, j)); },
      [=] __device__(Index j, R sum) { own.terms[j] = sum; });
  sum_entries(gpu, {own.n, 1}, &own.findings->inverse_norm,
              [=] __device__(Largest<R> & sum, Index j, Index) { sum += size_or_infinity(own.terms[j]); });
}

/// One step of Hager's method, as in LuMember.
template <class T> void estimate_lone(Gpu& gpu, LoneLu<T> own) {
  using R = Real<T>;
  const View<T> x = own.r.col_range(0, 1);
  for_each_row(gpu, own.n, [=] __device__(int i) { x(i) = probe_entry<R>(i); });
  substitute_lone(gpu, own.lu, x);
  for_each_row(gpu, own.n, [=] __device__(int i) { x(i) = abs1(x(i)) == 0 ? T(1) : x(i) / abs1(x(i)); });
  substitute_lone(gpu, own.lu, x, Op::adjoint);
  sum_entries(gpu, x.shape(), &own.findings->inverse_norm,
              [=] __device__(Largest<R> & sum, Index i, Index) { sum += size_or_infinity(x(i)); });
}

template <class T> struct RowProduct {
  T product;
  Real<T> terms;
  __device__ void operator+=(RowProduct other) { *this = {product + other.product, terms + other.terms}; }
};

/// The solution is refined once, since asking whether it needs that would take as long.
template <class T> void solve_lone(Gpu& gpu, LoneLu<T> own, Stack<const T> b, Stack<T> x) {
  using R = Real<T>;
  const int n = own.n;
  for_each_entry(gpu, own.r.shape(), [=] __device__(Index i, Index j) { own.r(own.places[i], j) = b[0](i, j); });
  for (const bool is_first : {true, false}) {
    substitute_lone(gpu, own.lu, own.r);
    for_each_entry(gpu, own.r.shape(),
                   [=] __device__(Index i, Index j) { x[0](i, j) = own.r(i, j) + (is_first ? T(0) : x[0](i, j)); });
    fold_columns<RowProduct<T>>(
        gpu, {n, own.r.shape().size()},
        [=] __device__(Index k, Index entry) {
          const T left = own.rows(k, static_cast<int>(entry) % n), right = x[0](k, static_cast<int>(entry) / n);
          return RowProduct<T>{left * right, abs1(left) * abs1(right)};
        },
        [=] __device__(Index entry, RowProduct<T> sum) {
          const T given = b[0](entry % n, entry / n);
          const R size = abs1(own.r(own.places[entry % n], entry / n) = given - sum.product);
          own.terms[entry] = size == 0 ? 0 : size / (sum.terms + abs1(given));
        });
  }
  sum_entries(gpu, {own.r.shape().size(), 1}, &own.findings->excess,
              [=] __device__(Largest<R> & sum, Index entry, Index) { sum += size_or_infinity(own.terms[entry]); });
}

}  // namespace

template <class T> Index lone_cholesky_bytes(int order) {
  return aligned_bytes<T>(1, order, 2) + Scratch::bytes_for<int>(1);
}

template <class T>
void lone_cholesky(Gpu& gpu, const Cholesky<T>& method, Scratch scratch, Verdict* verdict, Stack<const T> a,
                   View<T> l) {
  const int n = method.order;
  const View<T> iterates = take_aligned<T>(scratch, 1, n, 2).view();
  const View<T> halfway = iterates.col_range(0, 1), last = iterates.col_range(1, 1);
  int* const info = scratch.take<int>(1);
  core::potrf(gpu, l, info);
  for_each_row(gpu, n, [=] __device__(int i) {
    if (i + 1 == *info) l(i, i) = 0;
    halfway(i) = method.start_of_iteration(a[0], i);
  });
  rough_trsv<T>(gpu, {}, l, halfway);
  for_each_row(gpu, n, [=] __device__(int i) { last(i) = halfway(i); });
  rough_trsv<T>(gpu, {.op = Op::adjoint}, l, last);
  for_each_member(gpu, 1, n, 0, [=] __device__(const GpuTeam& team, Index, std::byte*) {
    method.judge(team, *verdict, a[0], block_of(l), [&] {
      const double squares = method.squares(team, block_of(halfway));
      return squares / method.scaled_squares(team, a[0], block_of(last));
    });
  });
}

template <class T> Index lone_lu_bytes(int order, int columns) {
  using R = Real<T>;
  return 2 * aligned_bytes<T>(1, order, order) + aligned_bytes<T>(1, order, columns) +
         Scratch::bytes_for<LineSize<R>>(2 * order) + Scratch::bytes_for<R>(Index{order} * columns) +
         Scratch::bytes_for<int>(2 * order + 1) + Scratch::bytes_for<Survey<R>>(1) +
         Scratch::bytes_for<LoneFindings<R>>(1) + Scratch::bytes_for<T>(getrf_work<T>(order));
}

template <class T> void lone_lu(Gpu& gpu, const Lu<T>& method, Scratch scratch, const LuOperands<T>& all) {
  using R = Real<T>;
  const int n = method.order;
  const LuLimits limits = method.limits;
  const LoneLu<T> own(gpu, scratch, all.a, method.columns);
  const Survey<R> survey = survey_lines(gpu, own);
  const auto ratio = static_cast<R>(limits.even_ratio);
  const bool is_plain =
      survey.faults == 0 && survey.asymmetries > 0 && !survey.rows.exceeds(ratio) && !survey.columns.exceeds(ratio);
  const View<T> work{scratch.take<T>(getrf_work<T>(n)), getrf_work<T>(n), 1};
  if (!is_plain || !try_getrf(gpu, own.lu, own.pivots, own.places + n, work))
    return for_each_row(gpu, 1, [=] __device__(int) { *all.verdicts = {Verdict::hard}; });

  for_each_row(gpu, n, [=] __device__(int i) {
    int place = i + 1;
#pragma unroll 8
    for (int k = 1; k <= n; ++k) place = place == k ? own.pivots[k - 1] : (place == own.pivots[k - 1] ? k : place);
    own.places[i] = place - 1;
  });
  sum_entries(gpu, own.lu.shape(), &own.findings->growth, [=] __device__(Largest<R> & sum, Index i, Index j) {
    if (i <= j) sum += size_or_infinity(own.lu(i, j));
  });
  const bool inverts = all.b.shape.rows == 0;
  inverts ? invert_lone(gpu, own, all.x) : estimate_lone(gpu, own);
  if (!inverts) solve_lone(gpu, own, all.b, all.x);
  for_each_row(gpu, 1, [=] __device__(int) {
    const LoneFindings<R> found = *own.findings;
    const float rcond = 1 / (survey.norm.value * found.inverse_norm.value);
    const bool is_good = found.growth.value <= limits.growth * survey.columns.least && rcond >= limits.epsilon &&
                         (inverts || found.excess.value <= limits.backward_error);
    const Verdict::Kind kind = rcond < limits.warning_rcond ? Verdict::nearly_singular : Verdict::stands;
    *all.verdicts = {is_good ? kind : Verdict::hard, 0, rcond};
  });
}

#define INSTANTIATE(T)                                                                               \
  template Index lone_cholesky_bytes<T>(int);                                                        \
  template void lone_cholesky(Gpu&, const Cholesky<T>&, Scratch, Verdict*, Stack<const T>, View<T>); \
  template Index lone_lu_bytes<T>(int, int);                                                         \
  template void lone_lu(Gpu&, const Lu<T>&, Scratch, const LuOperands<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
