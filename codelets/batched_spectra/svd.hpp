#pragma once

#include <algorithm>

#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"
#include "codelets/batched/stack.hpp"

namespace starla::core::batched {

/// A = U·diag(values)·Vᴴ with descending values. The factors are both thin, or both square, or not wanted. Tiny members
/// take one-sided Jacobi. Others take gesdd on a CPU, and the eigenvectors of Aᴴ·A on a GPU, where ill-conditioned ones
/// in FP64 are hard.
template <class T> struct Svd {
  Shape shape;
  bool is_full = false;
  bool is_careful = false;        ///< for the members that were hard without it
  double precision = epsilon<T>;  ///< of the data, which may have come from a narrower type

  static constexpr auto name = "gesvd";
  Cost cost() const {
    const Shape g = tall_shape();
    return arithmetic_cost<T>(volume(4 * g.rows + 16 * g.cols, g.cols + 16, g.cols + 16), g.cols <= 18 ? 1 : 60);
  }
  Index scratch_bytes(const GpuProperties& gpu, Index count) const;
  void cpu(Verdict* verdicts, Stack<const T> a, Stack<T> u, Stack<Real<T>> values, Stack<T> vt) const;
  void cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<T> u, Stack<Real<T>> values,
            Stack<T> vt) const;

  Shape tall_shape() const { return {std::max(shape.rows, shape.cols), std::min(shape.rows, shape.cols)}; }
  bool suits_jacobi(Index largest_order) const {
    const Shape g = tall_shape();
    return !is_careful && g.cols <= largest_order && g.rows <= (is_full ? g.cols : 64);
  }
};

/// The operands of an SVD, transposed if A is wide.
template <class T> struct TallSvd {
  static TallSvd of(Stack<const T> a, Stack<T> u, Stack<Real<T>> values, Stack<T> vt) {
    if (a.shape.rows >= a.shape.cols) return {a, u, values, vt};
    return {a.transposed(), vt.transposed(), values, u.transposed()};
  }
  STARLA_HD bool wants_vectors() const { return u.shape.size() > 0; }

  Stack<const T> a;
  Stack<T> u;
  Stack<Real<T>> values;
  Stack<T> vt;
};

}  // namespace starla::core::batched
