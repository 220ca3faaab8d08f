// V holds the eigenvectors of Aᴴ·A in FP64, and A·V = U·R. Both factors are then orthonormal whatever A is, and the
// only error is that R is not quite diagonal. Its entries in row i are about ε·σ₁²/σᵢ, but at most √ε·σ₁, which is
// under the rounding errors of FP32. In FP64 they are measured. For the members in which they are too large, each
// further level does the same for the block of R with the small values.
#include "codelets/batched_spectra/jacobi.cuh"
#include "codelets/batched_spectra/stages.hpp"
#include "codelets/batched_spectra/svd.hpp"
#include "codelets/batched_spectra/transfer.cuh"
#include "codelets/qr/real_diagonal.hpp"
#include "codelets/spectral/verify.hpp"

namespace starla::core::batched {
namespace {

/// The stages are faster for a member that takes more multiply-adds in one sweep.
template <class T> bool takes_jacobi(const Svd<T>& method) {
  const Shape g = method.tall_shape();
  return method.suits_jacobi(18) && g.size() * g.cols * (is_complex<T> ? 4 : 1) <= 12000;
}

/// Where the levels start, as shares of σ₁. One that starts at t resolves the values down to t²/16, with errors of
/// 16·ε.
constexpr double level_starts[] = {0x1p-4, 0x1p-12, 0x1p-28};

/// An entry of the diagonal of R.
template <class W> struct Pivot {
  double size;
  W phase;
};

template <class W> struct GramSvd {
  GramSvd(Shape shape, Index u_cols, PackedScratch& scratch)
      : a(scratch.take<W>(shape.rows, shape.cols)),
        u(scratch.take<W>(shape.rows, u_cols)),
        r(u.block(0, 0, a.rows, a.cols)),
        v(scratch.take<W>(shape.cols, shape.cols)),
        pivots(scratch.take<Pivot<W>>(shape.cols)),
        columns(scratch.take<int>(shape.cols)) {}

  static Index bytes(const GpuProperties& gpu, Index count, Shape shape, Index u_cols, bool has_levels) {
    const Index n = shape.cols;
    const Index square = packed_bytes<W>(count, n, n);
    const Index vector = packed_bytes<double>(count, n);
    return packed_bytes<W>(count, shape.rows, n) + packed_bytes<W>(count, shape.rows, u_cols) + square +
           packed_bytes<Pivot<W>>(count, n) + packed_bytes<int>(count, n) + vector +
           std::max((has_levels ? square : 0) + heevd_bytes<W>(count, n), geqrf_bytes<W>(gpu, count, shape, u_cols));
  }

  __device__ double largest(int k) const { return pivots(k, columns(k, 0)).size; }

  Packed<W> a, u, r, v;
  Packed<Pivot<W>> pivots;
  Packed<int> columns;  ///< by descending pivots
};

/// Factors A·V, and sorts the diagonal of R.
template <class W> Reflectors<W> triangularise(Gpu& gpu, GramSvd<W> svd, PackedScratch& scratch) {
  multiply(gpu, {.beta = 0}, svd.a, svd.v, svd.r);
  const Reflectors<W> q = geqrf(gpu, svd.r, scratch);
  for_each_index(gpu, svd.pivots, [=] __device__(int k, int j, int) {
    const Polar<W> pivot(svd.r(k, j, j));
    svd.pivots(k, j) = {std::fabs(pivot.length), pivot.length < 0 ? -pivot.phase : pivot.phase};
  });
  for_each_index(gpu, svd.pivots, [=] __device__(int k, int j, int) {
    const double own = svd.pivots(k, j).size;
    int place = 0;
#pragma unroll 4
    for (int l = 0; l < svd.a.cols; ++l)
      place += svd.pivots(k, l).size > own || (svd.pivots(k, l).size == own && l < j);
    svd.columns(k, place) = j;
  });
  return q;
}

/// Rotates the columns of V whose values lie under start·σ₁. The others get a diagonal that keeps them in their places.
template <class W> void resolve_level(Gpu& gpu, GramSvd<W> svd, double start, PackedScratch scratch) {
  PackedScratch of_qr = scratch;
  triangularise(gpu, svd, of_qr);
  const int n = svd.a.cols;
  const Packed<W> block = svd.r.block(0, 0, n, n);
  const Packed<W> gram = scratch.take<W>(n, n);
  for_each_index(gpu, block, [=] __device__(int k, int i, int j) {
    const double top = start * svd.largest(k);
    const bool is_small = svd.pivots(k, i).size < top && svd.pivots(k, j).size < top;
    block(k, i, j) = is_small && i <= j ? block(k, i, j) / top : W(i == j ? 2 - static_cast<double>(j) / (2 * n) : 0);
  });
  multiply(gpu, {.op_a = Op::adjoint, .alpha = -1, .beta = 0}, block, block, gram);
  const Packed<double> squares = scratch.take<double>(n);
  heevd(gpu, true, gram, squares, scratch);
  multiply(gpu, {.beta = 0}, svd.v, gram, block);
  for_each_index(gpu, block, [=] __device__(int k, int i, int j) { svd.v(k, i, j) = block(k, i, j); });
}

/// A member is hard if the entries above the diagonal of R exceed allowance·√m·ε·‖A‖.
template <class W>
void mark_unresolved(Gpu& gpu, GramSvd<W> svd, double allowance, Verdict* verdicts, PackedScratch scratch) {
  const int n = svd.a.cols;
  const Packed<double> errors = scratch.take<double>(n);
  for_each_index(gpu, errors, [=] __device__(int k, int i, int) {
    double squares = 0;
#pragma unroll 8
    for (int j = i + 1; j < n; ++j) squares += abs_squared(svd.r(k, i, j));
    errors(k, i) = squares;
  });
  const double limit = allowance * std::sqrt(svd.a.rows + 8.0) * epsilon<W>;
  for_each_index(gpu, errors.count, warp_size, 1, [=] __device__(int k, int lane, int) {
    double excess = 0;
    for (int i = lane; i < n; i += warp_size) excess += errors(k, i) - abs_squared(limit * svd.pivots(k, i).size);
    if (warp_sum(excess) > 0) verdicts[k].kind = Verdict::hard;
  });
}

}  // namespace

template <class T> Index Svd<T>::scratch_bytes(const GpuProperties& gpu, Index count) const {
  const Shape g = tall_shape();
  if (takes_jacobi(*this)) return JacobiPlan<Wide<T>>(gpu, count, g).scratch_bytes();
  return GramSvd<Wide<T>>::bytes(gpu, count, g, is_full ? g.rows : g.cols, is_careful) +
         packed_bytes<ColumnSize>(count, g.cols);
}

template <class T>
void Svd<T>::cuda(Gpu& gpu, Scratch memory, Verdict* verdicts, Stack<const T> a, Stack<T> u, Stack<Real<T>> values,
                  Stack<T> vt) const {
  using W = Wide<T>;
  const auto tall = TallSvd<T>::of(a, u, values, vt);
  if (takes_jacobi(*this)) return run_jacobi(gpu, memory, verdicts, OneSidedJacobi<T>{tall});
  PackedScratch scratch{memory, a.count};
  const Shape g = tall_shape();
  const GramSvd<W> svd(g, is_full ? g.rows : g.cols, scratch);
  const Packed<ColumnSize> sizes = load_scaled(gpu, verdicts, svd.a, false, scratch,
                                               [=] __device__(int k, int i, int j) { return widen(tall.a[k](i, j)); });
  // The sign puts the largest values first.
  multiply(gpu, {.op_a = Op::adjoint, .alpha = -1, .beta = 0}, svd.a, svd.a, svd.v);
  PackedScratch of_start = scratch;
  const Packed<double> squares = of_start.take<double>(g.cols);
  heevd(gpu, true, svd.v, squares, of_start);
  for (const double start : level_starts) {
    if (is_careful) resolve_level(gpu, svd, start, scratch);
  }
  const Reflectors<W> q = triangularise(gpu, svd, scratch);
  if (precision * precision < epsilon<W>)
    mark_unresolved(gpu, svd, is_careful ? library_allowance : 3, verdicts, scratch);

  store_entries(gpu, verdicts, values, [=] __device__(int k, int i, int) {
    return svd.pivots(k, svd.columns(k, i)).size / sizes(k, i).scale;
  });
  if (!tall.wants_vectors()) return;
  q.ungqr(gpu, svd.u, scratch);
  store_entries(gpu, verdicts, tall.u, [=] __device__(int k, int i, int j) {
    if (j >= svd.a.cols) return svd.u(k, i, j);
    return svd.u(k, i, svd.columns(k, j)) * svd.pivots(k, svd.columns(k, j)).phase;
  });
  store_entries(gpu, verdicts, tall.vt,
                [=] __device__(int k, int i, int j) { return conj(svd.v(k, j, svd.columns(k, i))); });
}

#define INSTANTIATE(T)                                                     \
  template Index Svd<T>::scratch_bytes(const GpuProperties&, Index) const; \
  template void Svd<T>::cuda(Gpu&, Scratch, Verdict*, Stack<const T>, Stack<T>, Stack<Real<T>>, Stack<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
