#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// The column d := the diagonal of A.
template <class T> struct TakeDiagonal {
  static constexpr auto name = "take_diagonal";
  static Cost cost(Shape, Shape) { return {}; }
  void cpu(In<T> a, Out<T> d) const { copy<T, T>(Cpu{}, as_row(a, d.rows), as_row(d)); }
  void cuda(Gpu& gpu, In<T> a, Out<T> d) const { copy<T, T>(gpu, as_row(a, d.rows), as_row(d)); }

  static In<T> as_row(In<T> a, Index length) { return {a.data, 1, length, a.ld + 1}; }
  static View<T> as_row(View<T> column) { return {column.data, 1, column.rows, 1}; }
};

}  // namespace starla::core
