#include "graphs/dense/least_squares.hpp"

#include "graphs/base/entrywise.hpp"
#include "graphs/base/probes.hpp"
#include "graphs/blas/gemm.hpp"
#include "graphs/blas/triangular.hpp"
#include "graphs/dense/scaled_qr.hpp"
#include "graphs/svd/singular_values.hpp"
#include "graphs/svd/singular_vectors.hpp"

namespace starla::core {
namespace {

long double norm_of(const Lengths& columns) {
  long double squares = 0;
  for (const long double length : columns) squares += length * length;
  return std::sqrt(squares);
}

/// U·diag(values)·Vᴴ, of which the values under `rcond` times the largest are left out.
template <class T> struct TruncatedSvd {
  TruncatedSvd(const Matrix<T>& a, long double norm, double rcond) {
    const SvdPlan plan(a.shape(), a.tile_size(), sizeof(T), vector_kind<T>());
    plan.require_room();
    const Factors<T> all{{{a.rows(), plan.shape.cols}, a.tile_size()}, {{plan.shape.cols, a.cols()}, a.tile_size()}};
    values = singular_vectors(a, norm, plan, all);
    for (const long double value : values) {
      if (value > rcond * values.front()) reciprocals.push_back(static_cast<double>(1 / value));
    }
    u = all.u.corner({a.rows(), rank()});
    vt = all.vt.corner({rank(), a.cols()});
  }
  Index rank() const { return std::ssize(reciprocals); }

  std::vector<long double> values;
  Scales reciprocals;
  Matrix<T> u, vt;
};

/// Whether all singular values surely count. The estimate errs upwards by a small factor, hence the margin.
template <class T> bool has_full_rank(const ScaledQr<T>& qr, Shape shape, const LeastSquaresGoal& goal) {
  const Lengths& lengths = qr.lengths();
  const long double norm = norm_of(lengths);
  if (std::ranges::min(lengths) == 0) return false;
  // Either way, the scaled matrix has the Frobenius norm √n, which bounds its largest singular value.
  const double root = std::sqrt(static_cast<double>(lengths.size()));
  const double smallest =
      qr.smallest_singular_value(goal.rcond ? Lengths(lengths.size(), norm / root) : lengths, goal.seed);
  constexpr double margin = 2;
  return smallest > margin * root * goal.rcond.value_or(default_rcond<T>(shape));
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
  const Matrix<T> weights({svd.rank(), c.cols()}, y.tile_size());
  gemm({.op_a = Op::adjoint, .beta = 0}, svd.u, c, weights);
  gemm({.alpha = -1}, svd.u, weights, c);
  scale(Side::left, svd.reciprocals, weights, weights);
  gemm({.op_a = Op::adjoint, .beta = 0}, svd.vt, weights, y);
}

}  // namespace

template <class T> double default_rcond(Shape a) { return growth<T>(std::max(a.rows, a.cols)) * epsilon<T>; }

template <class T>
LeastSquaresOutcome least_squares(const Matrix<T>& a, const Matrix<T>& b, const Matrix<T>& x, const QrPlan& plan,
                                  const LeastSquaresGoal& goal) {
  const ColumnNorms right_sides(b);
  const Index order = plan.shape.cols;
  if (order == 0) return {.residuals = right_sides.get(), .right_sides = right_sides.get()};
  const bool is_tall = plan.sweeps.op == Op::none;
  const Matrix<T> c = b.corner({order, b.cols()});
  const Matrix<T> y = x.corner({order, b.cols()});

  const ScaledQr<T> qr(a, plan, ColumnNorms(a, plan.sweeps.op).get());  // A = Q·R, or for a wide one R·Qᴴ
  if (is_tall) qr.q().unmqr(Side::left, Op::adjoint, b);
  LeastSquaresOutcome outcome{.qr_method = qr.method(), .rank = order, .used_svd = !has_full_rank(qr, a.shape(), goal)};
  if (outcome.used_svd) {
    const TruncatedSvd<T> svd(copy_of_r(qr, svd_vectors_tiling), norm_of(qr.lengths()),
                              goal.rcond.value_or(default_rcond<T>(a.shape())));
    solve_by_svd(svd, c, y);
    outcome.rank = svd.rank();
    outcome.values = svd.values;
  } else {
    solve_by_substitution(qr, c, y);
  }
  if (!is_tall) qr.q().unmqr(Side::left, Op::none, x);

  const ColumnNorms residuals(b);
  if (goal.wants_values && !outcome.used_svd) {
    const Matrix<T> r = copy_of_r(qr, svd_tiling);
    outcome.values = singular_values(r, norm_of(qr.lengths()), SvdPlan(r.shape(), r.tile_size(), sizeof(T)));
  }
  outcome.residuals = residuals.get();
  outcome.right_sides = right_sides.get();
  return outcome;
}

template <class T> Index pseudoinverse(const Matrix<T>& a, long double norm, const Matrix<T>& x, double rcond) {
  const TruncatedSvd<T> svd(a, norm, rcond);
  scale(Side::left, svd.reciprocals, svd.vt, svd.vt);
  gemm({.op_a = Op::adjoint, .op_b = Op::adjoint, .beta = 0}, svd.vt, svd.u, x);
  return svd.rank();
}

#define INSTANTIATE(T)                                                                                            \
  template double default_rcond<T>(Shape);                                                                        \
  template LeastSquaresOutcome least_squares(const Matrix<T>&, const Matrix<T>&, const Matrix<T>&, const QrPlan&, \
                                             const LeastSquaresGoal&);                                            \
  template Index pseudoinverse(const Matrix<T>&, long double, const Matrix<T>&, double);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
