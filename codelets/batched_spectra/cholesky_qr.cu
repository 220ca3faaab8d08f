#include "codelets/backend/triangular.hpp"
#include "codelets/batched/any_stack.hpp"
#include "codelets/batched_spectra/cholesky_qr.hpp"
#include "codelets/batched_spectra/transfer.cuh"

namespace starla::core::batched {
namespace {

constexpr int sign_block = 64, sign_threads = 512;

__global__ __launch_bounds__(sign_threads) void signs_kernel(View<double> q, double* signs, bool has_last_row) {
  __shared__ double own[sign_block][sign_block + 1];
  const int n = static_cast<int>(q.rows), i = threadIdx.x % sign_block, first = threadIdx.x / sign_block;
  constexpr int step = sign_threads / sign_block;
  for (int j = first; j < n; j += step) own[j][i] = i < n ? q(i, j) : 0;
  for (int k = 0; k < n; ++k) {
    __syncthreads();
    const double head = own[k][k], sign = std::copysign(1.0, head), multiplier = own[k][i] / (head + sign);
    for (int j = k + 1 + first; i > k && j < n; j += step) own[j][i] -= multiplier * own[j][k];
    if (first > 0 || i >= n) continue;
    q(i, k) = i > k ? multiplier : (i == k ? head + sign : own[k][i]);
    // A column with nothing under its diagonal gets no reflector.
    if (i == k) signs[k] = std::fabs(head) > 1 - 1e-14 || (has_last_row && k + 1 == n) ? sign : -sign;
  }
}

/// Finds the signs S that Householder's reflectors would give the diagonal of R, from the top of a real Q. They are
/// those for which no pivot of Q − S is under 1 (Ballard et al., 2015).
void find_signs(Gpu& gpu, View<double> q, double* signs, bool has_last_row) {
  if (q.rows <= sign_block) {
    signs_kernel<<<1, sign_threads, 0, gpu.stream()>>>(q, signs, has_last_row);
    return check_launch("signs");
  }
  const Index half = round_up(q.rows / 2, sign_block), rest = q.rows - half;
  const View<double> top = q.block(0, 0, half, half), bottom = q.block(half, half, rest, rest);
  const View<double> left = q.block(half, 0, rest, half), right = q.block(0, half, half, rest);
  find_signs(gpu, top, signs, false);
  core::trsm<double>(gpu, Side::left, {.diag = Diag::unit}, top, right);
  core::trsm<double>(gpu, Side::right, {Uplo::upper}, top, left);
  core::gemm<double, double>(gpu, {.alpha = -1}, left, right, bottom);
  find_signs(gpu, bottom, signs + half, has_last_row);
}

/// The lower triangle of G := Qᴴ·Q. A small triangle would leave most multiprocessors idle.
template <class W> void lower_gram(Gpu& gpu, Packed<W> q, Packed<W> g) {
  if (g.rows <= 1024) return multiply(gpu, {.op_a = Op::adjoint, .beta = 0}, q, q, g);
  fill_bytes(gpu, g, 0);
  herk<W>(gpu, Uplo::lower, Op::adjoint, 1, q.first(), g.first());
}

/// G := its Cholesky factor L, with zeros above the diagonal, and Q := Q·L⁻ᴴ. A failure leaves NaN in Q.
template <class W> void divide_by_root(Gpu& gpu, Packed<W> q, Packed<W> g, int* info) {
  core::potrf(gpu, g.first(), info);
  for_each_entry(gpu, g.first().shape(), [=] __device__(Index i, Index j) {
    if (i < j || *info != 0) g(0, i, j) = i < j ? 0 : NAN;
  });
  core::trsm<W>(gpu, Side::right, {.op = Op::adjoint}, g.first(), q.first());
}

}  // namespace

template <class T> Index CholeskyQr<T>::scratch_bytes(const GpuProperties& /*gpu*/, Index /*count*/) const {
  const auto [m, n] = shape;
  return packed_bytes<Wide<T>>(1, m, n) + 3 * packed_bytes<Wide<T>>(1, n, n) + packed_bytes<ColumnSize>(1, n) +
         packed_bytes<double>(1, n) + 2 * Scratch::bytes_for<double>(1);
}

template <class T>
void CholeskyQr<T>::cuda(Gpu& gpu, Scratch memory, Verdict* verdicts, Stack<const T> a, Stack<T> q, Stack<T> r) const {
  using W = Wide<T>;
  PackedScratch scratch{memory, 1};
  const int n = shape.cols;
  const Packed<W> basis = scratch.take<W>(shape.rows, n);
  Packed<W> l = scratch.take<W>(n, n), spare = scratch.take<W>(n, n);
  const Packed<W> gram = scratch.take<W>(n, n);
  const Packed<double> signs = scratch.take<double>(n);
  double* const squares = scratch.memory.take<double>(1);
  int* const info = scratch.memory.take<int>(1);
  copy(gpu, a, basis.stack());
  const Packed<ColumnSize> sizes = load_scaled(gpu, verdicts, basis, true, scratch, basis);

  lower_gram(gpu, basis, l);
  divide_by_root(gpu, basis, l, info);
  lower_gram(gpu, basis, gram);
  sum_entries(gpu, {n, n}, squares, [=] __device__(double& sum, Index i, Index j) {
    if (i >= j) sum += abs_squared(gram(0, i, j) - W(i == j ? 1 : 0));
  });
  const double loss = std::sqrt(download(gpu, squares));
  if (!(loss < 0.25)) return for_each_entry(gpu, {1, 1}, [=] __device__(Index, Index) { *verdicts = {Verdict::hard}; });
  if (loss > epsilon<T>) {
    divide_by_root(gpu, basis, gram, info);
    multiply(gpu, {.beta = 0}, l, gram, spare);
    std::swap(l, spare);
  }

  if constexpr (!is_complex<T>) {
    copy(gpu, basis.block(0, 0, n, n).stack(), spare.stack());
    find_signs(gpu, spare.first(), signs.data, shape.rows == n);
  }
  const auto sign = [=] __device__(int j) { return is_complex<T> ? 1 : signs(0, j); };
  store_entries(gpu, verdicts, r, [=] __device__(int, int i, int j) {
    return i > j ? W(0) : (i == j ? W(real(l(0, i, i))) : conj(l(0, j, i))) * (sign(i) / sizes(0, j).scale);
  });
  store_entries(gpu, verdicts, q, [=] __device__(int, int i, int j) { return basis(0, i, j) * sign(j); });
}

#define INSTANTIATE(T)                                                            \
  template Index CholeskyQr<T>::scratch_bytes(const GpuProperties&, Index) const; \
  template void CholeskyQr<T>::cuda(Gpu&, Scratch, Verdict*, Stack<const T>, Stack<T>, Stack<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
