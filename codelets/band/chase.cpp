#include "codelets/band/chase.hpp"

#include <algorithm>

#include "codelets/qr/reflector.hpp"

namespace starla::core {
namespace {

/// A block by its columns, which may lie in different chunks.
template <class T> struct Block {
  T* columns[Chase<T>::widest];
  int rows, cols;
};

template <class T> struct Reflection {
  T v[Chase<T>::widest];
  Real<T> tau = 0;
};

template <class T> T dot(const T* x, const T* y, int count) {
  Real<T> re = 0;
  Real<T> im = 0;
#pragma omp simd reduction(+ : re, im)
  for (int i = 0; i < count; ++i) {
    re += real(conj(x[i]) * y[i]);
    if constexpr (is_complex<T>) im += imag(conj(x[i]) * y[i]);
  }
  if constexpr (is_complex<T>)
    return {re, im};
  else
    return re;
}

template <class T> void add_multiple(T factor, const T* x, T* y, int count) {
#pragma omp simd
  for (int i = 0; i < count; ++i) y[i] += x[i] * factor;
}

/// Turns the vector in `h.v` into the reflection that clears its tail, and returns what is left of its head.
template <class T> T make(Reflection<T>& h, int count) {
  const Reflector<T> made(h.v[0], real(dot(h.v + 1, h.v + 1, count - 1)));
  for (int i = 0; i < count; ++i) h.v[i] = h.v[i] * made.scale;
  h.v[0] = 1;
  h.tau = made.tau;
  return made.beta;
}

template <class T> void from_left(const Reflection<T>& h, const Block<T>& a, int rows) {
  T weights[Chase<T>::widest];
  for (int j = 0; j < a.cols; ++j) weights[j] = dot(h.v, a.columns[j], rows) * -h.tau;
  for (int j = 0; j < a.cols; ++j) add_multiple(weights[j], h.v, a.columns[j], rows);
}

template <class T> void from_right(const Reflection<T>& h, const Block<T>& a, int rows) {
  T product[Chase<T>::widest] = {};
  for (int j = 0; j < a.cols; ++j) add_multiple(h.v[j], a.columns[j], product, rows);
  for (int j = 0; j < a.cols; ++j) add_multiple(conj(h.v[j]) * -h.tau, product, a.columns[j], rows);
}

/// The upper triangle of A := H·A·H, as in LAPACK's `larfy`.
template <class T> void from_both_sides(const Reflection<T>& h, const Block<T>& a) {
  T p[Chase<T>::widest] = {};
  for (int j = 0; j < a.cols; ++j) {
    add_multiple(h.v[j] * h.tau, a.columns[j], p, j);
    p[j] = (dot(a.columns[j], h.v, j) + h.v[j] * real(a.columns[j][j])) * h.tau;
  }
  add_multiple(T(real(dot(h.v, p, a.cols)) * h.tau / -2), h.v, p, a.cols);
  for (int j = 0; j < a.cols; ++j) {
    const T of_v = -conj(p[j]);
    const T of_p = -conj(h.v[j]);
    T* const column = a.columns[j];
#pragma omp simd
    for (int i = 0; i <= j; ++i) column[i] += h.v[i] * of_v + p[i] * of_p;
  }
}

template <class T> void keep(const Reflection<T>& h, int count, T* record) {
  if (record == nullptr) return;
  std::copy_n(h.v, count, record);
  record[0] = h.tau;
}

/// With `known` rows in both blocks, the loops unroll; 0 is for any other size.
template <int known, class T>
STARLA_VECTORISED void hop(const Block<T>& above, const Block<T>& diagonal, bool is_hermitian, Reflection<T>& h,
                           T* right, T* left) {
  const int above_rows = known > 0 ? known : above.rows;
  const int diagonal_rows = known > 0 ? known : diagonal.rows;
  if (h.tau != 0) from_left(h, above, above_rows);
  for (int j = 0; j < above.cols; ++j) h.v[j] = conj(above.columns[j][0]);
  const T row_head = conj(make(h, above.cols));
  keep(h, above.cols, right);
  from_right(h, above, above_rows);
  for (int j = 0; j < above.cols; ++j) above.columns[j][0] = j == 0 ? row_head : T(0);
  if (is_hermitian) return from_both_sides(h, diagonal);

  from_right(h, diagonal, diagonal_rows);
  std::copy_n(diagonal.columns[0], diagonal_rows, h.v);
  const T column_head = make(h, diagonal_rows);
  keep(h, diagonal_rows, left);
  from_left(h, diagonal, diagonal_rows);
  std::fill_n(diagonal.columns[0], diagonal_rows, T(0));
  diagonal.columns[0][0] = column_head;
}

}  // namespace

template <class T> void Chase<T>::cpu(InOut<T> left, InOut<T> right, InOut<T> carry) const {
  for (Index i = 0; i < sweeps; ++i) {
    const Hops range = hops(i);
    Reflection<T> h{};
    if (range.begin > 0) {
      std::copy_n(&carry(0, i), width, h.v);
      h.tau = real(carry(width, i));
    }
    for (Index k = range.begin; k < range.end; ++k) {
      const Index c = first_sweep + i + 1 + k * width;
      Block<T> above;
      Block<T> diagonal;
      above.rows = k == 0 ? 1 : static_cast<int>(width);
      above.cols = diagonal.rows = diagonal.cols = static_cast<int>(std::min(width, order - c));
      for (int j = 0; j < above.cols; ++j) {
        diagonal.columns[j] = address(left, right, c, c + j);
        above.columns[j] = diagonal.columns[j] - above.rows;
      }
      const int full = above.rows == diagonal.rows ? above.rows : 0;
      const auto record = [&](Side side) {
        return record_row(side) < carry.rows ? &carry(record_row(side, k), i) : nullptr;
      };
      (full == 64 ? hop<64, T> : (full == 32 ? hop<32, T> : hop<0, T>))(above, diagonal, is_hermitian, h,
                                                                        record(Side::right), record(Side::left));
    }
    std::copy_n(h.v, width, &carry(0, i));
    carry(width, i) = h.tau;
  }
}

#define INSTANTIATE(T) template void Chase<T>::cpu(InOut<T>, InOut<T>, InOut<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
