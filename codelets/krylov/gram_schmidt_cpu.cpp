#include "codelets/backend/host_matrix.hpp"
#include "codelets/krylov/gram_schmidt.hpp"

namespace starla::core {
namespace {

/// visit(top, rows) for strips of Q that stay in cache from one product to the next.
template <class T, class F> void for_each_strip(In<T> q, F visit) {
  const Index strip = std::clamp<Index>((Index{1} << 19) / Index{sizeof(T)} / (q.cols + 1) / 64 * 64, 256, 4096);
  for (Index top = 0; top < q.rows; top += strip) visit(top, std::min(strip, q.rows - top));
}

template <class T> HostMatrix<T> coefficients(In<Wide<T>> sums) {
  HostMatrix<T> h({sums.cols - 1, 1});
  for (Index c = 0; c < h.rows() && sums.rows > 0; ++c) h(c) = convert<T>(sums(0, c));
  return h;
}

template <class T> STARLA_VECTORISED double squared_norm(const T* x, Index count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Index i = 0; i < count; ++i) sum += abs_squared(widen(x[i]));
  return sum;
}

}  // namespace

template <class T> void project(Cpu cpu, In<T> q, View<T> w, In<Wide<T>> earlier, View<Wide<T>> sums) {
  const HostMatrix<T> h = coefficients<T>(earlier);
  HostMatrix<T> dots({q.cols, 1});
  set(cpu, sums);
  for_each_strip<T>(q, [&](Index top, Index rows) {
    const View<T> part = w.row_range(top, rows);
    if (q.cols > 0 && earlier.rows > 0) gemm<T>(cpu, {.alpha = -1}, q.row_range(top, rows), h.view(), part);
    if (q.cols > 0) gemm<T>(cpu, {.op_a = Op::adjoint, .beta = 0}, q.row_range(top, rows), part, dots.view());
    for (Index c = 0; c < q.cols; ++c) sums(0, c) += widen(dots(c));
    sums(0, q.cols) += squared_norm(part.data, rows);
  });
}

template <class T>
void append(Cpu cpu, View<T> basis, View<T> w, In<Wide<T>> first, In<Wide<T>> second, View<Wide<T>> column) {
  const In<T> q = basis.col_range(0, basis.cols - 1);
  const HostMatrix<T> h = coefficients<T>(second);
  double removed = 0;
  for (Index c = 0; c < q.cols; ++c) {
    column(c) = first(0, c) + second(0, c);
    removed += abs_squared(second(0, c));
  }
  const double norm = remaining_norm<T>(real(first(0, q.cols)), real(second(0, q.cols)), removed);
  const auto factor = static_cast<Real<T>>(norm == 0 ? 0 : 1 / norm);
  column(q.cols) = norm;
  for_each_strip<T>(q, [&](Index top, Index rows) {
    if (q.cols > 0) gemm<T>(cpu, {.alpha = -1}, q.row_range(top, rows), h.view(), w.row_range(top, rows));
    for (Index i = top; i < top + rows; ++i) basis(i, q.cols) = w(i) = w(i) * factor;
  });
}

template <class T> void orthonormalise(Cpu cpu, View<T> basis, View<T> w, View<Wide<T>> column) {
  const In<T> q = basis.col_range(0, basis.cols - 1);
  HostMatrix<Wide<T>> first({1, basis.cols});
  HostMatrix<Wide<T>> second({1, basis.cols});
  project<T>(cpu, q, w, first.view().row_range(0, 0), first.view());
  project<T>(cpu, q, w, first.view(), second.view());
  append<T>(cpu, basis, w, first.view(), second.view(), column);
}

#define INSTANTIATE(T)                                                                     \
  template void project<T>(Cpu, In<T>, View<T>, In<Wide<T>>, View<Wide<T>>);               \
  template void append<T>(Cpu, View<T>, View<T>, In<Wide<T>>, In<Wide<T>>, View<Wide<T>>); \
  template void orthonormalise<T>(Cpu, View<T>, View<T>, View<Wide<T>>);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
