#include "graphs/qr/cholesky_qr.hpp"

#include "codelets/blas/trsm.hpp"
#include "codelets/elementwise/copy.hpp"
#include "graphs/base/vectors.hpp"
#include "tasks/job.hpp"
#include "tasks/room.hpp"
#include "tasks/submit.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

template <class T> bool suits_cholesky_qr(const Matrix<T>& a, const QrPlan& plan) {
  const Index widest = tuning().cholesky_qr_columns;
  const SweepPlan& sweeps = plan.sweeps;
  if (!plan.has_tree() || sweeps.op != Op::none || a.cols() > std::min(widest, a.tile_size())) return false;
  if (all_gpus() > 1 || job().ranks().count() > 1 || sweeps.streams_reflectors) return false;
  // V is one block, in one tile. Beside it are A, Q, and both A and V in FP64.
  return (sweeps.block == 0 || sweeps.block >= a.cols()) &&
         affordable_columns(a.cols(), 1, a.rows() * Index{sizeof(T)}, 8) == a.cols();
}

/// R with AᴴA = RᴴR, unless the rounding errors in AᴴA could take A·R⁻¹ further than `loss` from orthonormal.
template <class W> std::optional<HostMatrix<W>> accurate_root(const HostMatrix<W>& gram, double loss) {
  const Index n = gram.rows();
  HostMatrix<W> l = gram;
  int info = 0;
  potrf<W>(Cpu{}, l.view(), &info);
  if (info != 0) return std::nullopt;
  HostMatrix<W> inverse = HostMatrix<W>::copy_of(l.view(), {.part = Part::lower});
  trtri<W>(Cpu{}, inverse.view());
  // With columns of unit length, n times this trace bounds the condition number of AᴴA.
  double trace = 0;
  for_each_entry(Cpu{}, gram.shape(),
                 [&](Index i, Index j) { trace += abs_squared(inverse(i, j)) * real(gram(j, j)); });
  if (!(static_cast<double>(n) * trace * epsilon<W> < loss)) return std::nullopt;
  return HostMatrix<W>::copy_of(l.view(), {.op = Op::adjoint, .part = Part::lower});
}

/// Q − S = L·U in the place of Q, with the signs S that keep every pivot at 1 or more.
template <class W> std::vector<W> launhr_col_getrfnp(HostMatrix<W>& q) {
  std::vector<W> signs(q.rows());
  for (Index k = 0; k < q.rows(); ++k) {
    signs[k] = -std::copysign(1.0, real(q(k, k)));
    const W inverse = reciprocal(q(k, k) -= signs[k]);
    for (Index i = k + 1; i < q.rows(); ++i) q(i, k) = q(i, k) * inverse;
    for (Index j = k + 1; j < q.cols(); ++j) {
      const W u = q(k, j);
      for (Index i = k + 1; i < q.rows(); ++i) q(i, j) -= q(i, k) * u;
    }
  }
  return signs;
}

template <class T> Tile<T> as_one_tile(const Vectors<Wide<T>>& x) {
  if constexpr (std::is_same_v<T, Wide<T>>) {
    if (x.blocks() == 1) return x[0];
  }
  Tile<T> tile(x.shape(), 0);
  for (Index k = 0; k < x.blocks(); ++k)
    submit({}, Copy<Wide<T>, T>{}, x[k], tile.row_range(x.rows_of(k).begin, x.rows_of(k).size()));
  return tile;
}

/// V is L above the other rows of A·R⁻¹·U⁻¹, and T is −U·S·L⁻ᴴ.
template <class T, class W = Wide<T>>
void store_reflectors(const Vectors<W>& a, const HostMatrix<W>& r, const HostMatrix<W>& lu, const std::vector<W>& signs,
                      BlockReflectors<T>& q) {
  const Index n = r.rows();
  HostMatrix<W> to_v = HostMatrix<W>::identity(n);
  for (const HostMatrix<W>* upper : {&r, &lu})
    leaf::trsm<W>(Cpu{}, Side::right, {Uplo::upper}, upper->view(), to_v.view());
  const Vectors<W> exact = a.another();
  multiply({}, a, to_v, exact);
  const Tile<T> v = as_one_tile<T>(exact);

  HostMatrix<W> l = HostMatrix<W>::identity(n);
  HostMatrix<W> t(r.shape());
  for_each_entry(Cpu{}, r.shape(),
                 [&](Index i, Index j) { i > j ? l(i, j) = lu(i, j) : t(i, j) = -lu(i, j) * signs[j]; });
  leaf::trsm<W>(Cpu{}, Side::right, {.op = Op::adjoint}, l.view(), t.view());
  submit({}, Copy<T>{}, rounded_tile<T>(l), v.row_range(0, n));
  q.start({{0, a.rows()}}, n);
  q.add(v, rounded_tile<T>(t));
}

}  // namespace

template <class T> std::optional<QrFactor<T>> try_cholesky_qr(const Matrix<T>& a, const QrPlan& plan) {
  using W = Wide<T>;
  if (!suits_cholesky_qr(a, plan)) return std::nullopt;
  const Index n = a.cols();
  // A GPU would finish the task of a tile before the next one is submitted.
  const Index block_rows = has_full_gpus() ? a.rows() : a.tile_size();
  const Vectors<W> wide(a.shape(), block_rows);
  for (Index row = 0; row < a.rows(); row += a.tile_size()) {
    const Tile<T>& tile = a(row / a.tile_size(), 0);
    submit({}, Copy<T, W>{}, tile, wide[row / block_rows].row_range(row % block_rows, tile.shape().rows));
  }
  std::optional<HostMatrix<W>> first;
  if constexpr (std::is_same_v<T, W>) {
    first = accurate_root(gram(wide, wide), 0.01);
    if (!first) return std::nullopt;
    const Tile<W> triangle = rounded_tile<W>(*first);
    for (Index k = 0; k < wide.blocks(); ++k) submit({}, Trsm<W>{Side::right, {Uplo::upper}}, triangle, wide[k]);
  }
  const Tile<W> top({n, n}, 0);
  submit({}, Copy<W>{}, wide[0].row_range(0, n), top);
  // After a first pass, the trace is about n.
  const double loss = first ? 2 * volume(n, n) * epsilon<W> : epsilon<T>;
  std::optional<HostMatrix<W>> r = accurate_root(gram(wide, wide), loss);
  if (!r) return std::nullopt;

  HostMatrix<W> lu = download(top);
  leaf::trsm<W>(Cpu{}, Side::right, {Uplo::upper}, r->view(), lu.view());
  const std::vector<W> signs = launhr_col_getrfnp(lu);
  QrFactor<T> qr{a.corner({n, n}), BlockReflectors<T>(plan.sweeps), true};
  if (plan.sweeps.block > 0) store_reflectors<T>(wide, *r, lu, signs, qr.q);
  if (first) r = *r * *first;
  for_each_entry(Cpu{}, r->shape(), [&](Index i, Index j) { (*r)(i, j) = (*r)(i, j) * signs[i]; });
  submit({}, Copy<T>{}, rounded_tile<T>(*r), qr.r(0, 0));
  return qr;
}

#define INSTANTIATE(T) template std::optional<QrFactor<T>> try_cholesky_qr(const Matrix<T>&, const QrPlan&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
