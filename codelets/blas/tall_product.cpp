#include "codelets/blas/tall_product.hpp"

#include <algorithm>

#include "codelets/backend/blas.hpp"
#include "codelets/backend/host_matrix.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {
namespace {

constexpr Index strip_rows = 2048;  // stay in cache, and keep FP32 sums short
constexpr Index widest_own = 8;     // beyond it, BLAS's packing pays

/// sum += Aᵀ·B, a block of `down` × `across` entries at a time, each in a vector register.
template <int down, int across, class R> STARLA_VECTORISED void add_dots(In<R> a, In<R> b, View<double> sum) {
  constexpr Index lanes = 32 / sizeof(R);
  using Lanes [[gnu::vector_size(32), gnu::aligned(sizeof(R)), gnu::may_alias]] = R;
  const Index whole = a.rows / lanes * lanes;
  for (Index left = 0; left < b.cols; left += across) {
    for (Index top = 0; top < a.cols; top += down) {
      const auto x = [&](int i) { return &a(0, std::min(top + i, a.cols - 1)); };
      const auto y = [&](int j) { return &b(0, std::min(left + j, b.cols - 1)); };
      Lanes dots[down * across] = {};
      for (Index r = 0; r < whole; r += lanes) {
#pragma GCC unroll 8
        for (int e = 0; e < down * across; ++e) {
          dots[e] +=
              *reinterpret_cast<const Lanes*>(x(e % down) + r) * *reinterpret_cast<const Lanes*>(y(e / down) + r);
        }
      }
#pragma GCC unroll 8
      for (int e = 0; e < down * across; ++e) {
        if (top + e % down >= a.cols || left + e / down >= b.cols) continue;
        double dot = 0;
        for (Index lane = 0; lane < lanes; ++lane) dot += dots[e][lane];
        for (Index r = whole; r < a.rows; ++r) dot += static_cast<double>(x(e % down)[r]) * y(e / down)[r];
        sum(top + e % down, left + e / down) += dot;
      }
    }
  }
}

/// A strip in its arithmetic type, in `buffer` if that takes a conversion.
template <class T> In<Arithmetic<T>> widened(In<T> strip, [[maybe_unused]] HostMatrix<float>& buffer) {
  if constexpr (is_16_bit<T>) {
    if (buffer.shape() != strip.shape()) buffer = HostMatrix<float>(strip.shape());
    copy<T>(Cpu{}, strip, buffer.view());
    return buffer.view();
  } else {
    return strip;
  }
}

}  // namespace

template <class T> void TallProduct<T>::cpu(In<T> a, In<T> b, Out<Wide<T>> sum) const {
  using Sum = Arithmetic<T>;
  HostMatrix<float> buffers[2];
  HostMatrix<Sum> part(sum.shape());
  set<Wide<T>>(Cpu{}, sum);
  for (Index top = 0; top < a.rows; top += strip_rows) {
    const Index rows = std::min(strip_rows, a.rows - top);
    const In<Sum> x = widened<T>(a.row_range(top, rows), buffers[0]);
    const In<Sum> y = widened<T>(b.row_range(top, rows), buffers[1]);
    if constexpr (!is_complex<T>) {
      if (std::max(a.cols, b.cols) <= widest_own) {
        (a.cols <= 2 ? add_dots<2, 2, Sum> : add_dots<4, 2, Sum>)(x, y, sum);
        continue;
      }
    }
    gemm<Sum>(Cpu{}, {.op_a = Op::adjoint, .beta = 0}, x, y, part.view());
    for_each_entry(Cpu{}, sum.shape(), [&](Index i, Index j) { sum(i, j) += widen(part(i, j)); });
  }
}

#define INSTANTIATE(T) template void TallProduct<T>::cpu(In<T>, In<T>, Out<Wide<T>>) const;
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)

}  // namespace starla::core
