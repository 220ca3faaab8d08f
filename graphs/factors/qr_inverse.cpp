#include "graphs/factors/qr_inverse.hpp"

#include <numeric>

#include "graphs/base/conditioning.hpp"
#include "graphs/base/diagonal.hpp"
#include "graphs/blas/gemm.hpp"
#include "graphs/blas/triangular.hpp"
#include "graphs/factors/null_space.hpp"
#include "graphs/lu/lu.hpp"
#include "graphs/svd/plan.hpp"

namespace starla::core {
namespace {

template <class T> Lengths nonzero_lengths(const Matrix<T>& a, Op op) {
  Lengths lengths = ColumnNorms(a, op).get();
  if (const auto zero = std::ranges::find(lengths, 0); zero != lengths.end())
    throw Singular(fmt::format("{} {} is zero", op == Op::none ? "column" : "row", zero - lengths.begin() + 1));
  return lengths;
}

/// The column that makes the smallest angle with those before it.
template <class T> Singular dependent_column(const ScaledQr<T>& qr) {
  Lengths sines = magnitudes(diagonal_of(qr.r()));
  for (std::size_t k = 0; k < sines.size(); ++k) sines[k] /= qr.lengths()[k] * (qr.d().empty() ? 1 : qr.d()[k]);
  const auto weakest = std::ranges::min_element(sines);
  return Singular(fmt::format("to working precision, column {} depends on the others", weakest - sines.begin() + 1),
                  *weakest == 0);
}

/// A·B in the tiles of a QR.
template <class T> Matrix<T> product_for_qr(const Matrix<T>& a, const Matrix<T>& b) {
  const Shape shape{a.rows(), b.cols()};
  Matrix<T> c(shape, qr_tiling(shape, sizeof(T), {}));
  gemm({.beta = 0}, a, b, c);
  return c;
}

/// Interchanges that bring first the columns which the heaviest rows need. Partial pivoting on the right singular
/// vectors finds them (Sorensen and Embree, 2016), with no pass over A for each column.
template <class T> std::vector<Index> column_pivots(const Matrix<T>& a) {
  const Matrix<T> v = copy_as<T>(ThinSvd<T>(copy_as<T>(a, svd_vectors_tiling)).vt, lu_tiling, Op::adjoint);
  return LuFactor<T>(v, v, 0).pivots();
}

template <class T> Matrix<T> in_tiles(const HostMatrix<Wide<T>>& entries) {
  return as_matrix(upload(HostMatrix<T>::copy_of(entries.view()), square_tiling(entries.shape(), sizeof(T))));
}

}  // namespace

template <class T> const ScaledQr<T>& QrInverse<T>::factor(const Matrix<T>& a, Lengths lengths) {
  const QrPlan plan(a.shape(), Op::none, a.tile_size(), sizeof(T), true);
  plan.require_room();
  return qr_.emplace(a, plan, std::move(lengths));
}

template <class T> QrInverse<T> QrInverse<T>::of_full_rank(const Matrix<T>& a, std::uint64_t seed) {
  QrInverse inverse(a.shape());
  const Matrix<T> scaled = copy_as<T>(a, qr_tiling);
  // Scaling the rows of a tall matrix would change its least-squares problem.
  const bool is_square = a.rows() == a.cols();
  if (is_square) inverse.d_ = unit_scales<T>(nonzero_lengths(a, Op::adjoint));
  scale(Side::left, inverse.d_, scaled, scaled);
  const ScaledQr<T>& qr = inverse.factor(scaled, nonzero_lengths(scaled, Op::none));
  inverse.rcond_ = qr.smallest_singular_value(qr.lengths(), seed);
  // A solve goes on wherever it may have a correct digit, and so refuses less than the default rule for the rank.
  const RankRule rule{4 * epsilon<T>, true};
  if (!is_square && is_stiff(
                        a.shape(), [&] { return RowSpread(a); }, qr, inverse.rcond_)) {
    const RevealedRank<T> revealed(a, rule);
    if (revealed.rank == a.cols()) return of_any_rank(a, revealed, rule);
    throw dependent_column(qr);
  }
  if (!(inverse.rcond_ > rule.cutoff)) throw dependent_column(qr);
  return inverse;
}

template <class T> void QrInverse<T>::sort_rows(const Matrix<T>& a) {
  require_room({2 * a.rows() * Index{sizeof(T) + sizeof(int)}});
  const Lengths lengths = ColumnNorms(a, Op::adjoint).get();
  std::vector<int> sources(a.rows());
  std::iota(sources.begin(), sources.end(), 0);
  std::ranges::stable_sort(sources, std::greater(), [&](int row) { return lengths[row]; });
  const auto& [forward, back] = order_.emplace(std::array{Tile<int>({a.rows(), 1}, 0), Tile<int>({a.rows(), 1}, 0)});
  forward.write([&](View<int> entries) { std::ranges::copy(sources, entries.data); });
  back.write([&](View<int> entries) {
    for (int i = 0; i < entries.rows; ++i) entries(sources[i]) = i;
  });
  permute_rows(forward, a, a);
}

template <class T>
QrInverse<T> QrInverse<T>::of_any_rank(const Matrix<T>& a, const RevealedRank<T>& revealed, RankRule rule) {
  using W = Wide<T>;
  QrInverse inverse(a.shape());
  inverse.rcond_ = revealed.rcond;
  const Index n = a.cols();
  if (revealed.rank == 0) return inverse;
  HostMatrix<W> null({n, 0});
  if (revealed.rank < n) {
    const Vectors<T> vt({n, n}, revealed.vt.tile_size());
    copy(revealed.vt, vt);
    null = HostMatrix<W>::copy_of(download(vt).view().row_range(revealed.rank, n - revealed.rank), {.op = Op::adjoint});
  }
  // Solving in this basis, and not projecting afterwards, keeps the fit where the null space is only approximate.
  HostMatrix<W> basis = least_norm_basis(std::move(null), revealed.columns, revealed.units, 16 * rule.cutoff,
                                         epsilon<T> / revealed.rcond);
  const std::vector<Index> pivots = column_pivots(product_for_qr(a, in_tiles<T>(basis)));
  for (Index j = 0; j < revealed.rank; ++j) std::swap_ranges(&basis(0, j), &basis(0, j) + n, &basis(0, pivots[j]));
  const Matrix<T> pivoted = product_for_qr(a, inverse.m_.emplace(in_tiles<T>(basis)));
  inverse.sort_rows(pivoted);
  inverse.factor(pivoted, ColumnNorms(pivoted).get());
  return inverse;
}

template <class T> void QrInverse<T>::solve(Op op, const Matrix<T>& b, const Matrix<T>& x) const {
  if (x.bytes() == 0) return;
  if (!qr_) return x.for_each_index([&](Index i, Index j) { submit({}, Clear<T>{}, x(i, j)); });
  const Vectors<T> work({shape_.rows, b.cols()}, qr_->tile_size());
  const Matrix<T> all = as_matrix(work);
  const Matrix<T> top = all.corner({qr_->r().rows(), b.cols()});
  if (op == Op::none) {
    copy(b, all);
    scale(Side::left, d_, all, all);
    if (order_) permute_rows(order_->front(), all, all);
    qr_->q().unmqr(Side::left, Op::adjoint, all);
    trsm(Side::left, qr_->triangle(), qr_->r(), top);
    scale(Side::left, qr_->d(), top, top);
    m_ ? gemm({.beta = 0}, *m_, top, x) : copy(top, x);
  } else {
    clear(work);
    m_ ? gemm({.op_a = op}, *m_, b, top) : copy(b, top);
    scale(Side::left, qr_->d(), top, top);
    trsm(Side::left, qr_->triangle().under(op), qr_->r(), top);
    qr_->q().unmqr(Side::left, Op::none, all);
    if (order_) permute_rows(order_->back(), all, all);
    scale(Side::left, d_, all, all);
    copy(all, x);
  }
}

template <class T> std::pair<double, Number> QrInverse<T>::determinant() const {
  const ScaledQr<T>& qr = qr_.value();
  long double logarithm = 0;
  Number phase = qr.q().determinant();
  for (const Number pivot : diagonal_of(qr.r())) {
    logarithm += std::log(std::abs(pivot));
    phase *= pivot / std::abs(pivot);
  }
  for (const Scales* scales : {&d_, &qr.d()}) {
    for (const double factor : *scales) logarithm -= std::log(factor);
  }
  return {static_cast<double>(logarithm), phase / std::abs(phase)};
}

#define INSTANTIATE(T) template class QrInverse<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
