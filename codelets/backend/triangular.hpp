// Triangular kernels that halve their triangle until most of the work is GEMM.
#pragma once

#include "codelets/backend/blas.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

template <class Device> constexpr bool on_gpu = std::is_same_v<std::remove_cvref_t<Device>, Gpu>;

/// A triangle cut at a multiple of 32: two smaller ones, and the block beside them.
template <class T> struct Halves {
  explicit Halves(View<T> a, Uplo uplo = Uplo::lower)
      : first(round_up(a.rows / 2, 32)),
        second(a.rows - first),
        top(a.block(0, 0, first, first)),
        beside(uplo == Uplo::lower ? a.block(first, 0, second, first) : a.block(0, first, first, second)),
        bottom(a.block(first, first, second, second)) {}

  Index first, second;
  View<T> top, beside, bottom;
};

/// The halves of a product of op(A) with B. `beside` takes the `source` part of B to its `target` part.
template <class T> struct HalvedProduct {
  HalvedProduct(Side side, Triangle t, In<T> a, View<T> b) : is_left(side == Side::left), op(t.op) {
    const Halves h(a, t.uplo);
    source = {h.top, is_left ? b.row_range(0, h.first) : b.col_range(0, h.first)};
    target = {h.bottom, is_left ? b.row_range(h.first, h.second) : b.col_range(h.first, h.second)};
    if (is_left != t.acts_as_lower()) std::swap(source, target);
    beside = h.beside;
  }
  template <class Device> void add_to_target(Device&& device, double alpha) const {
    if (is_left)
      gemm<T>(device, {.op_a = op, .alpha = alpha}, beside, source.b, target.b);
    else
      gemm<T>(device, {.op_b = op, .alpha = alpha}, source.b, beside, target.b);
  }

  struct Operands {
    In<T> a;
    View<T> b;
  };
  bool is_left;
  Op op;
  Operands source, target;
  In<T> beside;
};

/// B := op(A)⁻¹·B or B·op(A)⁻¹. It substitutes: multiplying by inverted blocks would lose accuracy.
template <class T, class Device> void trsm(Device&& device, Side side, Triangle t, In<T> a, View<T> b) {
  Index largest_leaf = std::is_same_v<std::remove_cvref_t<Device>, Opencl> ? 1024 : 64;
  if constexpr (on_gpu<Device>) {
    if (side == Side::left && b.cols == 1) return trsv<T>(device, t, a, b);
    largest_leaf = !is_complex<T> && device.properties().has_fast_fp64_mma ? 256 : 128;
  }
  if (a.rows <= largest_leaf) return leaf::trsm<T>(device, side, t, a, b);
  const HalvedProduct<T> h(side, t, a, b);
  trsm<T>(device, side, t, h.source.a, h.source.b);
  h.add_to_target(device, -1);
  trsm<T>(device, side, t, h.target.a, h.target.b);
}

/// B := α·op(A)·B or α·B·op(A).
template <class T, class Device> void trmm(Device&& device, Side side, Triangle t, double alpha, In<T> a, View<T> b) {
  bool halves = false;
  if constexpr (on_gpu<Device>) {
    const Shape half = side == Side::left ? Shape{a.rows / 2, b.cols} : Shape{b.rows, a.rows / 2};
    halves = takes_tensor_cores<T>(device, half, a.rows / 2);
  }
  if (!halves) return leaf::trmm<T>(device, side, t, alpha, a, b);
  const HalvedProduct<T> h(side, t, a, b);
  trmm<T>(device, side, t, alpha, h.target.a, h.target.b);
  h.add_to_target(device, alpha);
  trmm<T>(device, side, t, alpha, h.source.a, h.source.b);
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
    return trsm<T>(gpu, Side::right, {}, triangle, l);
  }
  const Halves h(l);
  trtri(gpu, h.bottom);
  trmm<T>(gpu, Side::left, {}, -1, h.bottom, h.beside);
  trsm<T>(gpu, Side::right, {}, h.top, h.beside);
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
  herk<T>(gpu, Uplo::lower, Op::adjoint, 1, h.beside, h.top);
  trmm<T>(gpu, Side::left, {.op = Op::adjoint}, 1, h.bottom, h.beside);
  lauum(gpu, h.bottom);
}

}  // namespace starla::core
