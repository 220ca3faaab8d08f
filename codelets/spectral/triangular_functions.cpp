#include "codelets/spectral/triangular_functions.hpp"

#include "codelets/base/interrupt.hpp"

namespace starla::core {
namespace {

using SmallView = View<Complex<double>>;
using Logarithms = std::vector<std::complex<long double>>;

/// f(first, count) for runs of columns, each of which takes so many multiply-adds.
template <class F> void in_short_runs(Index columns, Index work, F f) {
  const Index width = std::max<Index>((Index{1} << 30) / std::max<Index>(work, 1), 1);
  for (Index first = 0; first < columns; first += width) {
    throw_if_interrupted();
    f(first, std::min(width, columns - first));
  }
}

/// B := T·B or T⁻¹·B. The first columns of B are an upper triangle.
SmallMatrix apply_triangle(const SmallMatrix& t, SmallMatrix b, bool inverts = false) {
  constexpr Index narrow_enough = 128;  // that few of the zeros of B take part
  const Triangle upper{.uplo = Uplo::upper};
  in_short_runs(b.cols(), std::max(t.shape().size(), (Index{1} << 30) / narrow_enough), [&](Index first, Index count) {
    const Index rows = std::min(first + count, t.rows());
    const In<Complex<double>> corner = t.view().block(0, 0, rows, rows);
    const SmallView part = b.view().block(0, first, rows, count);
    if (inverts)
      leaf::trsm<Complex<double>>(Cpu{}, Side::left, upper, corner, part);
    else
      leaf::trmm<Complex<double>>(Cpu{}, Side::left, upper, 1, corner, part);
  });
  return b;
}

/// C := X where A·X + X·B = C, for upper triangles A and B. It halves the longer side (Jonsson and Kågström, 2002).
void solve_sylvester(SmallView a, SmallView b, SmallView c) {
  constexpr Index largest_leaf = 16;
  if (std::max(c.rows, c.cols) <= largest_leaf) {
    for (Index j = 0; j < c.cols; ++j) {
      for_each_entry(Cpu{}, {c.rows, j}, [&](Index i, Index k) { c(i, j) -= c(i, k) * b(k, j); });
      for (Index i = c.rows - 1; i >= 0; --i) {
        const Complex<double> x = c(i, j) = from_number(as_number(c(i, j)) / as_number(a(i, i) + b(j, j)));
        for (Index k = 0; k < i; ++k) c(k, j) -= a(k, i) * x;
      }
    }
    return;
  }
  throw_if_interrupted();
  const Index head = std::max(c.rows, c.cols) / 2;
  const Index tail = std::max(c.rows, c.cols) - head;
  if (c.rows >= c.cols) {
    solve_sylvester(a.block(head, head, tail, tail), b, c.row_range(head, tail));
    gemm<Complex<double>>(Cpu{}, {.alpha = -1}, a.block(0, head, head, tail), c.row_range(head, tail),
                          c.row_range(0, head));
    solve_sylvester(a.block(0, 0, head, head), b, c.row_range(0, head));
  } else {
    solve_sylvester(a, b.block(0, 0, head, head), c.col_range(0, head));
    gemm<Complex<double>>(Cpu{}, {.alpha = -1}, c.col_range(0, head), b.block(0, head, head, tail),
                          c.col_range(head, tail));
    solve_sylvester(a, b.block(head, head, tail, tail), c.col_range(head, tail));
  }
}

/// T := √T (Deadman, Higham and Ralha, 2013).
void take_root(SmallView t) {
  if (t.rows == 1) t(0) = from_number(std::sqrt(as_number(t(0))));
  if (t.rows <= 1) return;
  const Index head = t.rows / 2;
  const Index tail = t.rows - head;
  take_root(t.block(0, 0, head, head));
  take_root(t.block(head, head, tail, tail));
  solve_sylvester(t.block(0, 0, head, head), t.block(head, head, tail, tail), t.block(0, head, head, tail));
}

/// A bound on ‖Xᵏ‖^(1/k) for all k from 6 up, where X = T − shift·I. It decides where a series converges, and for a
/// nonnormal X it is far under the norm (Al-Mohy and Higham, 2009).
long double power_radius(const SmallMatrix& t, double shift) {
  std::vector<long double> sums(t.cols(), 1);  // of the columns of |X|ᵏ
  long double radius = 0;
  for (int k = 1; k <= 4; ++k) {
    for (Index j = t.cols() - 1; j >= 0; --j) {
      long double sum = sums[j] * abs1(t(j, j) - shift);
      for (Index i = 0; i < j; ++i) sum += sums[i] * abs1(t(i, j));
      sums[j] = sum;
    }
    if (k >= 3) radius = std::max(radius, std::pow(std::ranges::max(sums), 1.0L / k));
  }
  return radius;
}

// Near I, the diagonal of a root or a power has lost the digits that tell it from 1. So the next two functions
// recompute it from the logarithms of the eigenvalues, and no number of roots costs accuracy (Higham and Lin, 2013).

template <class F> void write_diagonal(SmallMatrix& t, const Logarithms& logarithms, F entry) {
  for (Index k = 0; k < t.rows(); ++k) t(k, k) = from_number(Number(entry(logarithms[k])));
}

/// Square roots bring T near I, where log T = 2·atanh((T + I)⁻¹·(T − I)) converges fast.
SmallMatrix triangular_logarithm(SmallMatrix t, const Logarithms& logarithms) {
  constexpr int most_roots = 1100;
  constexpr int last_term = 11;
  int roots = 0;
  for (; roots < most_roots && power_radius(t, 1) > 1.0 / 16; ++roots) take_root(t.view());
  write_diagonal(t, logarithms, [&](auto logarithm) { return exp_minus_one(logarithm * std::ldexp(1.0L, -roots)); });
  const SmallMatrix z = apply_triangle(affine(t, 1, 2), t, true);
  t = apply_triangle(z, z);
  SmallMatrix series = affine(t, 1.0 / last_term, 1.0 / (last_term - 2));
  for (int k = last_term - 4; k > 0; k -= 2) series = affine(apply_triangle(t, std::move(series)), 1, 1.0 / k);
  series = affine(apply_triangle(z, std::move(series)), std::ldexp(2.0, roots), 0);
  write_diagonal(series, logarithms, std::identity());
  return series;
}

/// exp(p·log T), by scaling and squaring.
SmallMatrix triangular_power(SmallMatrix t, const Logarithms& logarithms, double p) {
  constexpr int degree = 8;
  t = triangular_logarithm(std::move(t), logarithms);
  const long double excess = 32 * std::abs(p) * power_radius(t, 0);
  if (!std::isfinite(excess)) return t;
  const int squarings = excess > 1 ? std::ilogb(excess) + 1 : 0;
  t = affine(std::move(t), std::ldexp(p, -squarings), 0);
  SmallMatrix power = affine(t, 1.0 / degree, 1);
  for (int k = degree - 1; k > 0; --k) power = affine(apply_triangle(t, std::move(power)), 1.0 / k, 1);
  for (int k = squarings; k >= 0; --k) {
    if (k < squarings) power = apply_triangle(power, power);
    write_diagonal(power, logarithms, [&](auto logarithm) { return std::exp(logarithm * std::ldexp(1.0L * p, -k)); });
  }
  return power;
}

SmallMatrix function_of_regular(const MatrixFunction& f, SmallMatrix t) {
  // A root and a few products are faster than the way through the logarithm, whose larger entries would have to cancel.
  if (f.exponent > 0 && f.exponent < 4 && std::fmod(f.exponent, 1) == 0.5) {
    const SmallMatrix given = f.exponent > 1 ? t : SmallMatrix();
    take_root(t.view());
    for (int k = 1; k < f.exponent; ++k) t = apply_triangle(given, std::move(t));
    return t;
  }
  Logarithms logarithms(t.rows());
  for (Index k = 0; k < t.rows(); ++k) logarithms[k] = std::log(std::complex<long double>(as_number(t(k, k))));
  if (f.kind == MatrixFunction::Kind::log) return triangular_logarithm(std::move(t), logarithms);
  return triangular_power(std::move(t), logarithms, f.exponent);
}

}  // namespace

SmallMatrix affine(SmallMatrix a, double weight, double shift) {
  for_each_entry(Cpu{}, a.shape(), [&](Index i, Index j) { a(i, j) = a(i, j) * weight + (i == j ? shift : 0); });
  return a;
}

SmallMatrix interruptible_product(In<Complex<double>> a, In<Complex<double>> b, Op op_a, Op op_b) {
  SmallMatrix c({a.shape().under(op_a).rows, b.shape().under(op_b).cols});
  if (a.shape().size() == 0) return c;
  in_short_runs(c.cols(), a.shape().size(), [&](Index first, Index count) {
    gemm<Complex<double>>(Cpu{}, {.op_a = op_a, .op_b = op_b}, a,
                          op_b == Op::none ? b.col_range(first, count) : b.row_range(first, count),
                          c.view().col_range(first, count));
  });
  return c;
}

SmallMatrix triangular_function(const MatrixFunction& f, const SmallMatrix& t, Index regular) {
  if (regular == t.rows()) return function_of_regular(f, t);
  if (regular == 0) return SmallMatrix(t.shape());
  // The power of [[R, B], [0, 0]] is [[Rᵖ, Rᵖ⁻¹·B], [0, 0]].
  const SmallMatrix r = t.block(0, 0, regular, regular);
  const SmallMatrix power = function_of_regular(f, r);
  const SmallMatrix rows = t.block(0, 0, regular, t.cols());
  SmallMatrix result =
      (f.exponent == 0.5 ? apply_triangle(power, rows, true) : apply_triangle(power, apply_triangle(r, rows, true)))
          .block(0, 0, t.rows(), t.cols());
  result.paste(0, 0, power.view());
  return result;
}

}  // namespace starla::core
