#include "graphs/factors/equilibrated_inverse.hpp"

#include "graphs/base/norms.hpp"
#include "graphs/blas/gemm.hpp"
#include "graphs/svd/plan.hpp"

namespace starla::core {
namespace {

/// Whether the inverse fits right sides that lie in the range of A. Where heavy rows depend on each other, their
/// rounding errors outweigh the light rows, and then it may fit far worse than a solution of zeros.
template <class T>
bool fits_probes(const Matrix<T>& a, const QrInverse<T>& inverse, const Scales& units, RankRule rule) {
  constexpr Index count = 4;
  const Vectors<T> z({a.cols(), count}, a.tile_size());
  fill_random(z, 0);
  const Matrix<T> x = as_matrix(z);
  const Matrix<T> b({a.rows(), count}, x.tile_size());
  scale(Side::left, units, x, x);
  gemm({.beta = 0}, a, x, b);
  const long double size = norms_of(b).squares.root();
  inverse.solve(Op::none, b, x);
  gemm({.alpha = -1}, a, x, b);
  return norms_of(b).squares.root() <= std::sqrt(std::max(epsilon<T>, rule.cutoff)) * size;
}

bool are_within(double factor, const Lengths& lengths, const Lengths& limits) {
  return std::ranges::equal(lengths, limits, [&](long double own, long double limit) { return own <= factor * limit; });
}

/// Factors near 1 whose products with each other are all rounded differently.
Scales jitter(Index count) {
  Scales factors(count);
  for (Index k = 0; k < count; ++k) factors[k] = 1 + 0x1p-20 * std::sin(static_cast<double>(k + 1));
  return factors;
}

/// The length of each solution, with each unknown weighed by the length of its column of A.
template <class T> Lengths lengths_of_terms(const Scales& columns, const Matrix<T>& x) {
  const Matrix<T> terms(x.shape(), x.tile_size());
  scale(Side::left, columns, x, terms);
  return ColumnNorms(terms).get();
}

/// Solutions with their residuals.
template <class T> struct Fit {
  Fit(const Matrix<T>& a, const Scales& columns, const Matrix<T>& b, Matrix<T> solutions)
      : x(std::move(solutions)), residual(copy_as<T>(b)) {
    gemm({.alpha = -1}, a, x, residual);
    misfits = ColumnNorms(residual).get();
    std::ranges::transform(misfits, lengths_of_terms(columns, x), misfits.begin(),
                           [](long double left, long double terms) { return left + epsilon<T> * terms; });
  }

  Matrix<T> x, residual;
  Lengths misfits;  ///< the residuals' lengths, and the rounding errors by which those may be too short
};

/// Whether three digits of each solution stay when the entries of A are rounded in another way.
template <class T>
bool survives_rounding(const Matrix<T>& a, const Scales& columns, RankRule rule, const Matrix<T>& b,
                       const Matrix<T>& x) {
  const Op op = op_to_make_tall(a.shape());
  const Matrix<T> tall = copy_as<T>(a, qr_tiling, op);
  scale(Side::left, jitter(tall.rows()), tall, tall);
  scale(Side::right, jitter(tall.cols()), tall, tall);
  const Matrix<T> sides(b.shape(), b.tile_size());
  scale(Side::left, jitter(b.rows()), b, sides);
  const Matrix<T> change(x.shape(), x.tile_size());
  QrInverse<T>::of_any_rank(tall, RevealedRank<T>(tall, rule), rule).solve(op, sides, change);
  add({.alpha = 1, .beta = -1}, x, change);
  return are_within(1e-3, lengths_of_terms(columns, change), lengths_of_terms(columns, x));
}

}  // namespace

template <class T>
std::optional<std::pair<QrInverse<T>, Index>> equilibrated_inverse(const Matrix<T>& a, RankRule rule, Index plain_rank,
                                                                   bool is_graded) {
  const Matrix<T> tall = a.rows() >= a.cols() ? a : copy_as<T>(a, qr_tiling, Op::adjoint);
  const RevealedRank<T> revealed(tall, rule);
  if (revealed.rank < plain_rank + (is_graded ? 0 : 1)) return std::nullopt;
  QrInverse<T> inverse = QrInverse<T>::of_any_rank(tall, revealed, rule);
  if (!fits_probes(tall, inverse, revealed.units, rule)) return std::nullopt;
  return std::pair(std::move(inverse), revealed.rank);
}

template <class T>
bool improve_by_inverse(const Matrix<T>& a, const QrInverse<T>& inverse, RankRule rule, const Matrix<T>& b,
                        const Matrix<T>& x, const Matrix<T>& residual) {
  const auto solved = [&](const Matrix<T>& sides) {
    Matrix<T> y(x.shape(), x.tile_size());
    inverse.solve(op_to_make_tall(a.shape()), sides, y);
    return y;
  };
  const Scales columns = reciprocals(unit_scales<T>(ColumnNorms(a).get()));  // lengths, up to a factor of 2
  const Fit<T> first(a, columns, b, solved(b));
  // Refinement serves the rows whose own terms are small, but it may magnify the rounding errors of the others.
  const Matrix<T> sum = solved(first.residual);
  add({1, 1}, first.x, sum);
  const Fit<T> refined(a, columns, b, sum);
  const Fit<T>& found = are_within(4, refined.misfits, first.misfits) ? refined : first;

  // Even the right solution may fit worse than the plain one, since it is rounded and heavy rows magnify that.
  Lengths limits = Fit<T>(a, columns, b, x).misfits;
  std::ranges::transform(limits, ColumnNorms(b).get(), limits.begin(),
                         [](long double plain, long double given) { return plain + std::sqrt(epsilon<T>) * given; });
  if (!are_within(1, found.misfits, limits) && !survives_rounding(a, columns, rule, b, found.x)) return false;
  copy(found.x, x);
  copy(found.residual, residual);
  return true;
}

template <class T>
Index complete_fit(const Matrix<T>& a, RankRule rule, const Matrix<T>& b, const Matrix<T>& x,
                   const Matrix<T>& residual) {
  const Scales units = unit_scales<T>(ColumnNorms(a).get());
  const Matrix<T> scaled = copy_as<T>(a, svd_vectors_tiling);
  scale(Side::right, units, scaled, scaled);
  const ThinSvd<T> svd(scaled);
  const Index rank = rule.rank(svd.values);
  if (rank == 0) return 0;
  const Fit<T> given(a, reciprocals(units), b, x);
  const Matrix<T> missed({rank, b.cols()}, x.tile_size());
  gemm({.op_a = Op::adjoint, .beta = 0}, svd.u.corner({a.rows(), rank}), given.residual, missed);

  // Rounding errors turn the range of the scaled matrix by up to its condition number.
  const long double level = 4 * growth<T>(a.cols()) * epsilon<T>, condition = svd.values.front() / svd.values[rank - 1];
  Lengths limits = lengths_of_terms(reciprocals(units), x);
  std::ranges::transform(limits, ColumnNorms(b).get(), limits.begin(),
                         [&](long double terms, long double side) { return terms + condition * side; });
  if (are_within(static_cast<double>(level), ColumnNorms(missed).get(), limits)) return rank;

  scale(Side::left, reciprocals(Scales(svd.values.begin(), svd.values.begin() + rank)), missed, missed);
  const Matrix<T> change(x.shape(), x.tile_size());
  gemm({.op_a = Op::adjoint, .beta = 0}, svd.vt.corner({rank, a.cols()}), missed, change);
  scale(Side::left, units, change, change);
  add({1, 1}, change, x);
  copy(Fit<T>(a, reciprocals(units), b, x).residual, residual);
  return rank;
}

#define INSTANTIATE(T)                                                                                           \
  template std::optional<std::pair<QrInverse<T>, Index>> equilibrated_inverse(const Matrix<T>&, RankRule, Index, \
                                                                              bool);                             \
  template Index complete_fit(const Matrix<T>&, RankRule, const Matrix<T>&, const Matrix<T>&, const Matrix<T>&); \
  template bool improve_by_inverse(const Matrix<T>&, const QrInverse<T>&, RankRule, const Matrix<T>&,            \
                                   const Matrix<T>&, const Matrix<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
