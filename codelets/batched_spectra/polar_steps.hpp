// The steps of PolarFactors, which both kinds of worker share.
#pragma once

#include "codelets/batched/any_stack.hpp"
#include "codelets/batched/team.hpp"
#include "codelets/batched_spectra/polar.hpp"

namespace starla::core::batched {

template <class T> struct PolarWork {
  PolarWork(Shape a, PackedScratch& scratch)
      : left(scratch.take<T>(a.rows, std::min(a.rows, a.cols))),
        right(scratch.take<T>(left.cols, a.cols)),
        product(scratch.take<T>(std::max(a.rows, a.cols), a.cols)),
        values(scratch.take<Real<T>>(left.cols)) {}

  static Index bytes(Shape a, Index count) {
    const auto [order, longer] = std::minmax(a.rows, a.cols);
    return packed_bytes<T>(count, a.rows, order) + packed_bytes<T>(count, order, a.cols) +
           packed_bytes<T>(count, longer, a.cols) + packed_bytes<Real<T>>(count, order);
  }

  Packed<T> left, right, product;
  Packed<Real<T>> values;
};

/// From the SVD in `work`.
template <class Device, class T> void write_polar_factors(Device& device, PolarWork<T> work, Stack<T> u, Stack<T> p) {
  const Packed<T> right = work.right, square = work.product.block(0, 0, right.cols, right.cols);
  const Packed<T> basis = work.product.block(0, 0, work.left.rows, right.cols);
  multiply(device, {.beta = 0}, work.left, right, basis);
  copy(device, basis.stack(), u);
  if (p.shape.size() == 0) return;
  for_each_index(device, right.count, right.rows, right.cols, [=] STARLA_TEAM(int k, int i, int j) {
    right(k, i, j) = right(k, i, j) * std::sqrt(work.values(k, i));
  });
  multiply(device, {.op_a = Op::adjoint, .beta = 0}, right, right, square);
  for_each_index(device, square.count, square.rows, square.cols, [=] STARLA_TEAM(int k, int i, int j) {
    p[k](i, j) = i == j ? T(real(square(k, i, i))) : (i > j ? square(k, i, j) : conj(square(k, j, i)));
  });
}

}  // namespace starla::core::batched
