#include "graphs/qr/cholesky_qr.hpp"

#include "codelets/elementwise/copy.hpp"
#include "graphs/base/vectors.hpp"
#include "tasks/job.hpp"
#include "tasks/room.hpp"
#include "tasks/submit.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

using Square = HostMatrix<double>;

bool suits_cholesky_qr(const Matrix<float>& a, const QrPlan& plan) {
  const Index widest = tuning().cholesky_qr_columns;
  const SweepPlan& sweeps = plan.sweeps;
  if (!plan.has_tree() || sweeps.op != Op::none || a.cols() > std::min(widest, a.tile_size())) return false;
  if (all_gpus() > 1 || job().ranks().count() > 1 || sweeps.streams_reflectors) return false;
  // V is one block, in one tile. Beside it are A, Q, and both A and V in FP64.
  return (sweeps.block == 0 || sweeps.block >= a.cols()) &&
         affordable_columns(a.cols(), 1, a.rows() * Index{sizeof(float)}, 8) == a.cols();
}

/// R with AᵀA = RᵀR, unless rounding errors in AᵀA would show in FP32.
std::optional<Square> accurate_root(const Square& gram) {
  const Index n = gram.rows();
  Square l = gram;
  int info = 0;
  potrf<double>(Cpu{}, l.view(), &info);
  if (info != 0) return std::nullopt;
  Square inverse = Square::identity(n);
  leaf::trsm<double>(Cpu{}, Side::left, {}, l.view(), inverse.view());
  // With columns of unit length, n times this trace bounds the condition number of AᵀA.
  double trace = 0;
  for_each_entry(Cpu{}, gram.shape(), [&](Index i, Index j) { trace += inverse(i, j) * inverse(i, j) * gram(j, j); });
  if (!(static_cast<double>(n) * trace * epsilon<double> < epsilon<float>)) return std::nullopt;
  return Square::copy_of(l.view(), {.op = Op::adjoint, .part = Part::lower});
}

/// Q − S = L·U in the place of Q, with the signs S that keep every pivot at 1 or more.
std::vector<double> laorhr_col_getrfnp(Square& q) {
  std::vector<double> signs(q.rows());
  for (Index k = 0; k < q.rows(); ++k) {
    signs[k] = -std::copysign(1.0, q(k, k));
    const double pivot = q(k, k) -= signs[k];
    for (Index i = k + 1; i < q.rows(); ++i) q(i, k) /= pivot;
    for (Index j = k + 1; j < q.cols(); ++j) {
      const double u = q(k, j);
      for (Index i = k + 1; i < q.rows(); ++i) q(i, j) -= q(i, k) * u;
    }
  }
  return signs;
}

/// V is L above the other rows of A·R⁻¹·U⁻¹, and T is −U·S·L⁻ᵀ.
void store_reflectors(const Vectors<double>& a, const Square& r, const Square& lu, const std::vector<double>& signs,
                      BlockReflectors<float>& q) {
  const Index n = r.rows();
  Square to_v = Square::identity(n);
  for (const Square* upper : {&r, &lu})
    leaf::trsm<double>(Cpu{}, Side::right, {Uplo::upper}, upper->view(), to_v.view());
  const Vectors<double> exact = a.another();
  multiply({}, a, to_v, exact);
  const Tile<float> v(a.shape(), 0);
  for (Index k = 0; k < a.blocks(); ++k)
    submit({}, Copy<double, float>{}, exact[k], v.row_range(a.rows_of(k).begin, a.rows_of(k).size()));

  Square l = Square::identity(n);
  Square t(r.shape());
  for_each_entry(Cpu{}, r.shape(),
                 [&](Index i, Index j) { i > j ? l(i, j) = lu(i, j) : t(i, j) = -lu(i, j) * signs[j]; });
  leaf::trsm<double>(Cpu{}, Side::right, {.op = Op::adjoint}, l.view(), t.view());
  submit({}, Copy<float>{}, rounded_tile<float>(l), v.row_range(0, n));
  q.start({{0, a.rows()}}, n);
  q.add(v, rounded_tile<float>(t));
}

}  // namespace

std::optional<QrFactor<float>> try_cholesky_qr(const Matrix<float>& a, const QrPlan& plan) {
  if (!suits_cholesky_qr(a, plan)) return std::nullopt;
  const Index n = a.cols();
  const Vectors<double> wide(a.shape(), a.tile_size());
  const Tile<double> top({n, n}, 0);
  submit({}, Copy<float, double>{}, a(0, 0).row_range(0, n), top);
  for (Index k = 0; k < wide.blocks(); ++k) submit({}, Copy<float, double>{}, a(k, 0), wide[k]);
  std::optional<Square> r = accurate_root(gram(wide, wide));
  if (!r) return std::nullopt;

  Square lu = download(top);
  leaf::trsm<double>(Cpu{}, Side::right, {Uplo::upper}, r->view(), lu.view());
  const std::vector<double> signs = laorhr_col_getrfnp(lu);
  QrFactor<float> qr{a.corner({n, n}), BlockReflectors<float>(plan.sweeps), true};
  if (plan.sweeps.block > 0) store_reflectors(wide, *r, lu, signs, qr.q);
  for_each_entry(Cpu{}, r->shape(), [&](Index i, Index j) { (*r)(i, j) *= signs[i]; });
  submit({}, Copy<float>{}, rounded_tile<float>(*r), qr.r(0, 0));
  return qr;
}

}  // namespace starla::core
