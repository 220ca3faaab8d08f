#include "graphs/factors/equilibrated_inverse.hpp"

#include "graphs/base/norms.hpp"
#include "graphs/blas/gemm.hpp"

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

/// Factors near 1 whose products with each other are all rounded differently.
Scales jitter(Index count) {
  Scales factors(count);
  for (Index k = 0; k < count; ++k) factors[k] = 1 + 0x1p-20 * std::sin(static_cast<double>(k + 1));
  return factors;
}

/// The length of each solution, with each unknown weighed by the length of its column of A, up to a factor of 2.
template <class T> Lengths lengths_of_terms(const Matrix<T>& a, const Matrix<T>& x) {
  const Matrix<T> terms(x.shape(), x.tile_size());
  scale(Side::left, reciprocals(unit_scales<T>(ColumnNorms(a).get())), x, terms);
  return ColumnNorms(terms).get();
}

/// Whether the rounding of a solution explains a residual that takes more than half of the digits from the fit.
template <class T> bool is_fit_spoilt(const Matrix<T>& a, const Matrix<T>& b, const Matrix<T>& x, const Matrix<T>& r) {
  const Lengths terms = lengths_of_terms(a, x), given = ColumnNorms(b).get(), left = ColumnNorms(r).get();
  for (std::size_t j = 0; j < terms.size(); ++j) {
    if (!(left[j] <= std::sqrt(epsilon<T>) * given[j] || left[j] > 64 * epsilon<T> * terms[j])) return true;
  }
  return false;
}

/// Whether a digit of each solution stays when the entries of A are rounded in another way.
template <class T> bool survives_rounding(const Matrix<T>& a, RankRule rule, const Matrix<T>& b, const Matrix<T>& x) {
  const Op op = op_to_make_tall(a.shape());
  const Matrix<T> tall = copy_as<T>(a, qr_tiling, op);
  scale(Side::left, jitter(tall.rows()), tall, tall);
  scale(Side::right, jitter(tall.cols()), tall, tall);
  const Matrix<T> sides(b.shape(), b.tile_size());
  scale(Side::left, jitter(b.rows()), b, sides);
  const Matrix<T> change(x.shape(), x.tile_size());
  QrInverse<T>::of_any_rank(tall, RevealedRank<T>(tall, rule), rule).solve(op, sides, change);
  add({.alpha = 1, .beta = -1}, x, change);
  return std::ranges::equal(lengths_of_terms(a, change), lengths_of_terms(a, x),
                            [](long double part, long double whole) { return 16 * part <= whole; });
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
bool solve_by_inverse(const Matrix<T>& a, const QrInverse<T>& inverse, RankRule rule, const Matrix<T>& b,
                      const Matrix<T>& x) {
  const Matrix<T> found(x.shape(), x.tile_size());
  const Matrix<T> step(x.shape(), x.tile_size());
  const Matrix<T> residual = copy_as<T>(b);
  // The second step is one of refinement, for the rows whose own terms are small beside the rest of their columns.
  for (int steps = 0; steps < 2; ++steps) {
    inverse.solve(op_to_make_tall(a.shape()), residual, step);
    add({1, 1}, step, found);
    copy(b, residual);
    gemm({.alpha = -1}, a, found, residual);
  }
  // Even the right solution may fit worse than zeros, since it is rounded and heavy rows magnify that.
  if (is_fit_spoilt(a, b, found, residual) && !survives_rounding(a, rule, b, found)) return false;
  copy(found, x);
  copy(residual, b);
  return true;
}

#define INSTANTIATE(T)                                                                                           \
  template std::optional<std::pair<QrInverse<T>, Index>> equilibrated_inverse(const Matrix<T>&, RankRule, Index, \
                                                                              bool);                             \
  template bool solve_by_inverse(const Matrix<T>&, const QrInverse<T>&, RankRule, const Matrix<T>&, const Matrix<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
