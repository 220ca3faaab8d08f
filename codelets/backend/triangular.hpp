// Triangular kernels that halve their triangle until most of the work is GEMM.
#pragma once

#include "codelets/backend/blas.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

template <class Device> constexpr bool on_gpu = std::is_same_v<std::remove_cvref_t<Device>, Gpu>;

/// [top 0; below bottom], cut at a multiple of 32.
template <class T> struct Halves {
  explicit Halves(View<T> l)
      : first(round_up(l.rows / 2, 32)),
        second(l.rows - first),
        top(l.block(0, 0, first, first)),
        below(l.block(first, 0, second, first)),
        bottom(l.block(first, first, second, second)) {}

  Index first, second;
  View<T> top, below, bottom;
};

/// B := op(L)⁻¹·B or B·op(L)⁻¹. It substitutes: multiplying by inverted blocks would lose accuracy.
template <class T, class Device> void trsm(Device&& device, Side side, Op op, Math math, In<T> l, View<T> b) {
  const bool left = side == Side::left;
  Index largest_leaf = 64;
  if constexpr (on_gpu<Device>) {
    if (left && b.cols == 1) return trsv<T>(device, op, l, b);
    largest_leaf = !is_complex<T> && device.properties().has_fast_fp64_mma ? 256 : 128;
  }
  if (l.rows <= largest_leaf) return leaf::trsm<T>(device, side, op, l, b);
  const Halves h(l);
  const View<T> b_top = left ? b.row_range(0, h.first) : b.col_range(0, h.first);
  const View<T> b_bottom = left ? b.row_range(h.first, h.second) : b.col_range(h.first, h.second);
  const bool forward = left == (op == Op::none);
  const View<T> solved = forward ? b_top : b_bottom;
  const View<T> rest = forward ? b_bottom : b_top;
  trsm<T>(device, side, op, math, forward ? h.top : h.bottom, solved);
  if (left)
    gemm<T>(device, {.op_a = op, .alpha = -1, .math = math}, h.below, solved, rest);
  else
    gemm<T>(device, {.op_b = op, .alpha = -1, .math = math}, solved, h.below, rest);
  trsm<T>(device, side, op, math, forward ? h.bottom : h.top, rest);
}

/// B := α·op(L)·B.
template <class T, class Device> void trmm(Device&& device, Op op, double alpha, Math math, In<T> l, View<T> b) {
  if (!on_gpu<Device> || math == Math::strict || l.rows <= 1024) return leaf::trmm<T>(device, op, alpha, l, b);
  const Halves h(l);
  const bool plain = op == Op::none;
  const View<T> source = plain ? b.row_range(0, h.first) : b.row_range(h.first, h.second);
  const View<T> target = plain ? b.row_range(h.first, h.second) : b.row_range(0, h.first);
  trmm<T>(device, op, alpha, math, plain ? h.bottom : h.top, target);
  gemm<T>(device, {.op_a = op, .alpha = alpha, .math = math}, h.below, source, target);
  trmm<T>(device, op, alpha, math, plain ? h.top : h.bottom, source);
}

/// The lower triangle of C += α·op(A)·op(A)ᴴ. The upper one is left undefined.
template <class T, class Device> void herk(Device&& device, Op op, double alpha, Math math, In<T> a, View<T> c) {
  if (!on_gpu<Device> || math == Math::strict) return leaf::herk<T>(device, op, alpha, a, c);
  const Product product{.op_a = op, .op_b = opposite(op), .alpha = alpha, .math = math};
  if (c.rows <= 2048) return gemm<T>(device, product, a, a, c);
  const Halves h(c);
  const In<T> first = op == Op::none ? a.row_range(0, h.first) : a.col_range(0, h.first);
  const In<T> second = op == Op::none ? a.row_range(h.first, h.second) : a.col_range(h.first, h.second);
  gemm<T>(device, product, a, first, c.col_range(0, h.first));
  herk<T>(device, op, alpha, math, second, h.bottom);
}

/// Whether the workspace holds a copy of L, with room to spare for the kernels that use it.
template <class T> bool can_copy(const Gpu& gpu, View<T> l) {
  return l.rows <= 32 || 2 * l.shape().size() * Index{sizeof(T)} <= gpu.free_workspace();
}

/// L := L⁻¹, from the last column backwards, so that L⁻¹·L is close to I.
template <class T> void trtri(Gpu& gpu, View<T> l) {
  if (can_copy(gpu, l)) {
    Gpu::Workspace workspace(gpu);
    const View<T> triangle = workspace.take<T>(l.rows, l.cols);
    copy<T>(gpu, l, triangle);
    set(gpu, l, 1);
    return trsm<T>(gpu, Side::right, Op::none, Math::strict, triangle, l);
  }
  const Halves h(l);
  trtri(gpu, h.bottom);
  trmm<T>(gpu, Op::none, -1, Math::strict, h.bottom, h.below);
  trsm<T>(gpu, Side::right, Op::none, Math::strict, h.top, h.below);
  trtri(gpu, h.top);
}

/// The lower triangle of L := Lᴴ·L.
template <class T> void lauum(Gpu& gpu, View<T> l) {
  if (can_copy(gpu, l)) {
    Gpu::Workspace workspace(gpu);
    const View<T> triangle = workspace.take<T>(l.rows, l.cols);
    copy<T>(gpu, l, triangle, {.part = Part::lower});
    return gemm<T>(gpu, {.op_a = Op::adjoint, .beta = 0}, triangle, triangle, l);
  }
  const Halves h(l);
  lauum(gpu, h.top);
  herk<T>(gpu, Op::adjoint, 1, Math::strict, h.below, h.top);
  trmm<T>(gpu, Op::adjoint, 1, Math::strict, h.bottom, h.below);
  lauum(gpu, h.bottom);
}

}  // namespace starla::core
