#include "graphs/cholesky.hpp"

#include "codelets/gemm.hpp"
#include "codelets/herk.hpp"
#include "codelets/lauum.hpp"
#include "codelets/trmm.hpp"
#include "codelets/trsm.hpp"
#include "codelets/trtri.hpp"
#include "graphs/entrywise.hpp"
#include "graphs/streaming.hpp"
#include "tasks/submit.hpp"

namespace starla::core {
namespace {

/// L := L⁻¹, from the last column backwards and with true solves. Other orders lose digits on smooth kernels.
template <class T> void invert_triangle(const Matrix<T>& l, Math math) {
  const Index n = l.tile_rows();
  for (Index j = n - 1; j >= 0; --j) {
    const auto urgency = [&](Index k) { return Priority{(j - 2 * n) * n + k}; };
    for (Index k = n - 1; k > j; --k) {
      for (Index i = k + 1; i < n; ++i)
        submit(urgency(k), Gemm<T>{{.alpha = -1, .math = math}}, l(i, k), l(k, j), l(i, j));
      submit(urgency(k), Trmm<T>{Op::none, -1, math}, l(k, k), l(k, j));
    }
    for (Index i = j + 1; i < n; ++i) submit(urgency(n), Trsm<T>{Side::right, Op::none, math}, l(j, j), l(i, j));
    submit(urgency(n), Trtri<T>{}, l(j, j));
  }
}

/// The lower triangle of L := Lᴴ·L.
template <class T> void square_triangle(const Matrix<T>& l, Math math) {
  const Index n = l.tile_rows();
  for (Index k = 0; k < n; ++k) {
    const Priority urgency{-2 * n * n - k};
    for (Index j = 0; j < k; ++j) {
      submit(urgency, Herk<T>{Op::adjoint, 1, math}, l(k, j), l(j, j));
      for (Index i = j + 1; i < k; ++i)
        submit(urgency, Gemm<T>{{.op_a = Op::adjoint, .math = math}}, l(k, i), l(k, j), l(i, j));
    }
    for (Index j = 0; j < k; ++j) submit(urgency, Trmm<T>{Op::adjoint, 1, math}, l(k, k), l(k, j));
    submit(urgency, Lauum<T>{}, l(k, k));
  }
}

}  // namespace

template <class T> std::vector<Tile<Pivots>> factor(const Matrix<T>& a, Math math) {
  const Index n = a.tile_rows();
  // Rows weigh most, since the tiles arrive from the host by rows.
  const auto urgency = [&](Index k, Index i, Index j) { return Priority{5 * n - 3 * i - j - k}; };
  if (!stream_if_larger_than_gpu(a.bytes() / 2 + n * a.tile_bytes(), a.tile_bytes())) {
    // By rows, the work that has arrived soon outgrows the bus.
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j <= i; ++j) a(i, j).prefetch(urgency(0, i, 0).value);
    }
  }
  std::vector<Tile<Pivots>> pivots;
  for (Index k = 0; k < n; ++k) {
    submit(urgency(k, k, k), Potrf<T>{k * a.tile_size()}, a(k, k), pivots.emplace_back(Shape{1, 1}, a(k, k).owner()));
    for (Index i = k + 1; i < n; ++i)
      submit(urgency(k, i, k), Trsm<T>{Side::right, Op::adjoint, math}, a(k, k), a(i, k));
    for (Index j = k + 1; j < n; ++j) {
      submit(urgency(k, j, j), Herk<T>{Op::none, -1, math}, a(j, k), a(j, j));
      for (Index i = j + 1; i < n; ++i) {
        submit(urgency(k, i, j), Gemm<T>{{.op_b = Op::adjoint, .alpha = -1, .math = math}}, a(i, k), a(j, k), a(i, j));
      }
      a(j, k).retire();
    }
  }
  return pivots;
}

template <class T> void substitute(const Matrix<T>& l, Op op, const Matrix<T>& b, Math math) {
  const Index n = l.tile_rows();
  const auto row = [&](Index step) { return op == Op::none ? step : n - 1 - step; };
  const auto urgency = [&](Index step) { return Priority{(op == Op::none ? 0 : -n) - step}; };
  stream_if_larger_than_gpu(l.bytes() / 2 + b.bytes(), l.tile_bytes());
  for (Index j = 0; j < b.tile_cols(); ++j) {
    for (Index step = 0; step < n; ++step) {
      const Index k = row(step);
      submit(urgency(step), Trsm<T>{Side::left, op, math}, l(k, k), b(k, j));
      for (Index later = step + 1; later < n; ++later) {
        const Index i = row(later);
        submit(urgency(later), Gemm<T>{{.op_a = op, .alpha = -1, .math = math}}, l(std::max(i, k), std::min(i, k)),
               b(k, j), b(i, j));
      }
    }
  }
}

template <class T> void invert(const Matrix<T>& l, Math math) {
  stream_if_larger_than_gpu(l.bytes(), l.tile_bytes());
  invert_triangle(l, math);
  square_triangle(l, math);
  complete(l, Part::hermitian);
}

#define INSTANTIATE(T)                                                    \
  template std::vector<Tile<Pivots>> factor(const Matrix<T>&, Math);      \
  template void substitute(const Matrix<T>&, Op, const Matrix<T>&, Math); \
  template void invert(const Matrix<T>&, Math);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
