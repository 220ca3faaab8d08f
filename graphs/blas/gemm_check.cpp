#include "graphs/blas/gemm_check.hpp"

#include "codelets/blas/probe.hpp"
#include "graphs/base/probes.hpp"
#include "graphs/blas/gemm.hpp"
#include "tasks/job.hpp"
#include "tasks/submit.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {
namespace {

constexpr Index probes = 4;
constexpr Index tasks_ahead = 64;        // each may hold a chunk of probes
constexpr Index chunk = Index{1} << 15;  // rows of probes in a task; a tall B's products are never held whole

/// y += scale·(the `cell` of op(A))·x.
template <class T>
void probe(const Matrix<T>& a, Op op, Region cell, double scale, const Tile<Wide<T>>& x, const Tile<Wide<T>>& y) {
  for (const Piece<T>& piece : pieces(a, cell.under(op))) {
    const auto [rows, cols] = piece.region.under(op);
    submit({}, Probe<T>{op, Part::all, scale}, piece.block, x.row_range(cols.begin - cell.cols.begin, cols.size()),
           y.row_range(rows.begin - cell.rows.begin, rows.size()));
  }
}

/// y += scale·A·x.
template <class T> void probe(const Matrix<T>& a, double scale, const Vectors<Wide<T>>& x, const Vectors<Wide<T>>& y) {
  for (Index i = 0; i < y.blocks(); ++i) {
    for (Index j = 0; j < x.blocks(); ++j) probe(a, Op::none, {y.rows_of(i), x.rows_of(j)}, scale, x[j], y[i]);
  }
}

long double magnitude(Complex<double> x) { return std::hypot(static_cast<long double>(x.re), x.im); }

}  // namespace

template <class T>
GemmCheck<T>::GemmCheck(const Product& product, const Matrix<T>& a, const Matrix<T>& b, const Matrix<Arithmetic<T>>& c,
                        Norms norms, std::uint64_t seed)
    : z_({c.cols(), probes}, chunk), expected_({c.rows(), probes}, chunk) {
  const long double size = magnitude(product.alpha) * norms.a * norms.b + magnitude(product.beta) * norms.c;
  const long double underflow =
      std::numeric_limits<Real<T>>::min() * std::sqrt(static_cast<long double>(c.shape().size()));
  const Index inner_size = b.shape().under(product.op_b).rows;
  scale_ = reciprocal_scale(size);
  bound_ = (is_tall_skinny(product, c.shape(), inner_size) ? 32 : growth<T>(inner_size)) * epsilon<T> *
           static_cast<double>((size + underflow) * scale_);
  const double scale_a = reciprocal_scale(norms.a);
  const double scale_b = reciprocal_scale(norms.b);
  const double scale_c = reciprocal_scale(norms.c);
  const auto weighted = [&](Complex<double> factor, long double scale) -> Complex<double> {
    return {static_cast<double>(factor.re / scale * scale_), static_cast<double>(factor.im / scale * scale_)};
  };

  TileCache::limit_tasks_ahead(tasks_ahead);
  fill_random(z_, ~seed);
  clear(expected_);
  for (const Range inner : cuts(inner_size, chunk, chunk)) {
    const Vectors<Wide<T>> y({inner.size(), probes}, chunk);
    clear(y);
    for (Index j = 0; j < z_.blocks(); ++j) probe(b, product.op_b, {inner, z_.rows_of(j)}, scale_b, z_[j], y[0]);
    for (Index i = 0; i < expected_.blocks(); ++i)
      probe(a, product.op_a, {expected_.rows_of(i), inner}, scale_a, y[0], expected_[i]);
  }
  const Vectors<Wide<T>> old = expected_.another();
  clear(old);
  if (product.beta != 0) probe(c, scale_c, z_, old);
  const long double scale_ab = static_cast<long double>(scale_a) * scale_b;
  add({weighted(product.beta, scale_c), norms.a * norms.b > 0 ? weighted(product.alpha, scale_ab) : 0}, old, expected_);
}

template <class T> double GemmCheck<T>::of(const Matrix<Arithmetic<T>>& c) const {
  TileCache::limit_tasks_ahead(tasks_ahead);
  probe(c, -scale_, z_, expected_);
  const auto error = static_cast<double>(norms_of(expected_).squares.root()) / std::sqrt(probes);
  return error == 0 ? 0 : error / bound_;
}

#define INSTANTIATE(T) template class GemmCheck<T>;
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)

}  // namespace starla::core
