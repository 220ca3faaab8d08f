#include "graphs/factors/least_squares.hpp"

#include "graphs/blas/gemm.hpp"
#include "graphs/blas/triangular.hpp"
#include "graphs/factors/equilibrated_inverse.hpp"
#include "graphs/svd/plan.hpp"

namespace starla::core {
namespace {

/// The terms of an SVD that count.
template <class T> struct TruncatedSvd {
  TruncatedSvd(const ThinSvd<T>& svd, Index rank)
      : u(svd.u.corner({svd.u.rows(), rank})), vt(svd.vt.corner({rank, svd.vt.cols()})) {
    for (Index k = 0; k < rank; ++k) reciprocals.push_back(static_cast<double>(1 / svd.values[k]));
  }

  Matrix<T> u, vt;
  Scales reciprocals;
};

/// Whether all singular values surely count. `smallest` is the last of them for columns of length 1.
template <class T>
bool has_full_rank(const ScaledQr<T>& qr, Shape shape, double smallest, const LeastSquaresGoal& goal) {
  const Lengths& lengths = qr.lengths();
  // The scaled matrix has the Frobenius norm √n, which bounds its largest singular value.
  const double root = std::sqrt(static_cast<double>(lengths.size()));
  if (!goal.rule.is_default && smallest > 0) {
    long double squares = 0;
    for (const long double length : lengths) squares += length * length;
    smallest = qr.smallest_singular_value(Lengths(lengths.size(), std::sqrt(squares) / root), goal.seed);
  }
  // Rounding errors of one sign add up over the partial sums of a product.
  constexpr Index longest_sum = 4096;
  const Index terms =
      qr.is_from_gram() && !std::is_same_v<T, Wide<T>> ? 1 : std::min(std::max(shape.rows, shape.cols), longest_sum);
  constexpr double margin = 2;  // the estimate errs upwards by a small factor
  return smallest > margin * root * std::max(goal.rule.cutoff, static_cast<double>(terms) * epsilon<T>);
}

bool are_further_apart_than(double ratio, const Lengths& lengths) {
  const long double longest = std::ranges::max(lengths);
  return std::ranges::any_of(lengths, [&](long double length) { return length > 0 && longest > ratio * length; });
}

template <class T> Matrix<T> copy_of_r(const ScaledQr<T>& qr, Tiling tiling) {
  const Shape shape = qr.r().shape();
  Matrix<T> r(shape, std::min(qr.r().tile_size(), tiling(shape, sizeof(T), {})));
  qr.write_r(r);
  return r;
}

/// Y := R⁻¹·C and C := C − R·Y, where R is that of A itself.
template <class T> void solve_by_substitution(const ScaledQr<T>& qr, const Matrix<T>& c, const Matrix<T>& y) {
  const bool is_tall = qr.triangle().uplo == Uplo::upper;
  if (!is_tall) scale(Side::left, qr.d(), c, c);
  copy(c, y);
  trsm(Side::left, qr.triangle(), qr.r(), y);
  gemm({.alpha = -1}, qr.r(), y, c);
  if (is_tall)
    scale(Side::left, qr.d(), y, y);
  else
    scale(Side::left, reciprocals(qr.d()), c, c);
}

/// The same with R⁺.
template <class T> void solve_by_svd(const TruncatedSvd<T>& svd, const Matrix<T>& c, const Matrix<T>& y) {
  const Matrix<T> weights({svd.u.cols(), c.cols()}, y.tile_size());
  gemm({.op_a = Op::adjoint, .beta = 0}, svd.u, c, weights);
  gemm({.alpha = -1}, svd.u, weights, c);
  scale(Side::left, svd.reciprocals, weights, weights);
  gemm({.op_a = Op::adjoint, .beta = 0}, svd.vt, weights, y);
}

/// X := A⁺·B and B := the residual, in some orthonormal basis.
template <class T> void solve_by_qr(const ScaledQr<T>& qr, Index rank, const Matrix<T>& b, const Matrix<T>& x) {
  const Index order = qr.r().rows();
  const bool is_tall = qr.triangle().uplo == Uplo::upper;
  const Matrix<T> c = b.corner({order, b.cols()});
  const Matrix<T> y = x.corner({order, b.cols()});
  if (is_tall) qr.q().unmqr(Side::left, Op::adjoint, b);
  if (rank == order)
    solve_by_substitution(qr, c, y);
  else
    solve_by_svd(TruncatedSvd<T>(ThinSvd<T>(copy_of_r(qr, svd_vectors_tiling)), rank), c, y);
  if (!is_tall) qr.q().unmqr(Side::left, Op::none, x);
}

template <class T>
LeastSquaresOutcome least_squares_in_fp64(const Reread<T>& reread, const Matrix<T>& b, const Matrix<T>& x,
                                          const LeastSquaresGoal& goal) {
  using W = Wide<T>;
  const Reread<W> widened = [&] { return copy_as<W>(reread(), tall_qr_tiling); };
  const Matrix<W> wide_x(x.shape(), product_tiling(x.shape(), sizeof(W), {}));
  LeastSquaresOutcome outcome = least_squares(widened(), widened, copy_as<W>(b, product_tiling), wide_x, goal);
  copy(wide_x, x);
  return outcome;
}

}  // namespace

template <class T>
LeastSquaresOutcome least_squares(const Matrix<T>& a, const Reread<T>& reread, const Matrix<T>& b, const Matrix<T>& x,
                                  const LeastSquaresGoal& goal) {
  const ColumnNorms right_sides(b);
  const Op op = op_to_make_tall(a.shape());
  const QrPlan plan(a.shape(), op, a.tile_size(), sizeof(T), true);
  plan.require_room();
  const Index order = plan.shape.cols;
  if (order == 0) return {.residuals = right_sides.get(), .right_sides = right_sides.get()};
  // A pass over a skinny matrix is a good part of its QR, and few of them need one.
  std::optional<RowSpread> spread = order > 2 * skinny_width ? std::optional(RowSpread(a, op)) : std::nullopt;
  const auto rows = [&] { return spread ? *spread : spread.emplace(reread(), op); };
  const ScaledQr<T> qr(a, plan, ColumnNorms(a, op).get());  // A = Q·R, or for a wide one R·Qᴴ
  const double smallest = std::ranges::min(qr.lengths()) > 0 ? qr.smallest_singular_value(qr.lengths(), goal.seed) : 0;
  const bool is_full = has_full_rank(qr, a.shape(), smallest, goal);
  const bool has_stiff_rows = is_stiff(a.shape(), rows, qr, smallest);
  if constexpr (!std::is_same_v<T, Wide<T>>) {
    if (!is_full || has_stiff_rows) return least_squares_in_fp64(reread, b, x, goal);
  }

  LeastSquaresOutcome outcome{.qr_method = qr.method(), .rank = order};
  if (!is_full) {
    outcome.values = singular_values_of(copy_of_r(qr, svd_tiling));
    outcome.rank = goal.rule.rank(outcome.values);
  }
  const bool is_deficient = outcome.rank < order;
  const bool may_hide_rank =
      is_deficient && (are_further_apart_than(even_ratio, qr.lengths()) || rows().exceeds(even_ratio));
  // The SVD that a deficient matrix takes is accurate only beside the longest columns.
  const bool is_graded =
      has_stiff_rows || (is_deficient && are_further_apart_than(stiff_ratio(a.shape()), qr.lengths()));
  const bool needs_equilibration =
      goal.rule.is_default ? is_graded || may_hide_rank : has_stiff_rows && outcome.rank == order;
  const Matrix<T> sides = needs_equilibration ? copy_as<T>(b) : Matrix<T>();
  solve_by_qr(qr, outcome.rank, b, x);
  if (needs_equilibration) {
    const Matrix<T> given = reread();
    const auto inverse = equilibrated_inverse(given, goal.rule, outcome.rank, is_graded);
    if (inverse && improve_by_inverse(given, inverse->first, goal.rule, sides, x, b)) {
      outcome.rank = inverse->second;
      outcome.used_svd = true;
    }
    if (goal.rule.is_default && a.rows() < a.cols())
      outcome.rank = std::max(outcome.rank, complete_fit(given, goal.rule, sides, x, b));
  }
  outcome.used_svd = outcome.used_svd || outcome.rank < order;
  const ColumnNorms residuals(b);
  if (goal.wants_values && is_full) outcome.values = singular_values_of(copy_of_r(qr, svd_tiling));
  outcome.residuals = residuals.get();
  outcome.right_sides = right_sides.get();
  return outcome;
}

template <class T> Index pseudoinverse(const Matrix<T>& a, const Matrix<T>& x, std::optional<double> rcond) {
  using W = Wide<T>;
  if (a.bytes() == 0) return 0;
  const RankRule rule = RankRule::of<T>(a.shape(), rcond);
  const Op op = op_to_make_tall(a.shape());
  const RowSpread rows(a, op);
  const RowSpread columns(a, opposite(op));
  const ThinSvd<W> svd(copy_as<W>(a, svd_vectors_tiling));
  const Index order = std::ssize(svd.values);
  Index rank = rule.rank(svd.values);
  // The SVD is accurate only beside the largest entries, whether rows or columns hold them.
  const bool is_graded = svd.values.back() < stiff_rcond(a.shape()) * svd.values.front() &&
                         (rows.exceeds(stiff_ratio(a.shape())) || columns.exceeds(stiff_ratio(a.shape())));
  const bool may_hide_rank = rank < order && (rows.exceeds(even_ratio) || columns.exceeds(even_ratio));
  const bool needs_equilibration = rule.is_default ? is_graded || may_hide_rank : is_graded && rank == order;
  const Matrix<W> given = needs_equilibration ? copy_as<W>(a, qr_tiling) : Matrix<W>();
  const auto inverse = needs_equilibration ? equilibrated_inverse(given, rule, rank, is_graded) : std::nullopt;
  // The result belongs to A or its adjoint, whichever is wide, so that its right sides are the smaller identity.
  const Op turn = inverse && a.rows() > a.cols() ? Op::adjoint : Op::none;
  const Shape shape = x.shape().under(turn);
  const Matrix<W> result(shape, product_tiling(shape, sizeof(W), {}));
  const TruncatedSvd<W> terms(svd, rank);
  scale(Side::left, terms.reciprocals, terms.vt, terms.vt);
  if (turn == Op::none)
    gemm({.op_a = Op::adjoint, .op_b = Op::adjoint, .beta = 0}, terms.vt, terms.u, result);
  else
    gemm({.beta = 0}, terms.u, terms.vt, result);
  if (needs_equilibration) {
    const Matrix<W> identity({order, order}, result.tile_size()), residual(identity.shape(), identity.tile_size());
    shift(identity, 1);
    const Matrix<W> wide = turn == Op::none ? given : copy_as<W>(given, product_tiling, turn);
    if (inverse && improve_by_inverse(wide, inverse->first, rule, identity, result, residual)) rank = inverse->second;
    if (rule.is_default && a.rows() < a.cols())
      rank = std::max(rank, complete_fit(wide, rule, identity, result, residual));
  }
  copy(result, x, turn);
  return rank;
}

#define INSTANTIATE(T)                                                                                               \
  template LeastSquaresOutcome least_squares(const Matrix<T>&, const Reread<T>&, const Matrix<T>&, const Matrix<T>&, \
                                             const LeastSquaresGoal&);                                               \
  template Index pseudoinverse(const Matrix<T>&, const Matrix<T>&, std::optional<double>);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
