// Householder QR of a tall panel, as Q = I − V·T·Vᴴ with V written out in full.
#pragma once

#include "codelets/backend/blas.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// Panels that lie at fixed distances. For each, op(source) = Q·[op(r); 0].
/// `source` may be `v`. Otherwise it is cleared, and `r` may be a part of it.
template <class T> struct Panels {
  Op op;
  View<T> source, r, v, t;
  Index count = 1, source_stride = 0, v_stride = 0, t_stride = 0;

  STARLA_HD Panels operator[](Index k) const {
    const auto moved = [k](View<T> view, Index stride) { return view.block(k * stride, 0, view.rows, view.cols); };
    return {op,
            moved(source, source_stride),
            moved(r, source_stride),
            moved(v, v_stride),
            moved(t, t_stride),
            count - k,
            source_stride,
            v_stride,
            t_stride};
  }
};

template <class T> constexpr int widest_leaf_panel = sizeof(T) <= 8 ? 64 : 32;

namespace leaf {
template <class T> void householder(Cpu, const Panels<T>& panels);
template <class T> void householder(Gpu&, const Panels<T>& panels);
template <class T> void householder(Opencl&, const Panels<T>& panels);
}  // namespace leaf

/// panel := V, for a panel no wider than tall. R and T must start as zeros.
template <class T, class Device> void householder(Device&& device, View<T> panel, View<T> r, View<T> t) {
  if (panel.cols <= widest_leaf_panel<T>) return leaf::householder<T>(device, {Op::none, panel, r, panel, t});
  const Index first = round_up(panel.cols / 2, widest_leaf_panel<T>);
  const Index second = panel.cols - first;
  const View<T> left = panel.col_range(0, first);
  const View<T> right = panel.col_range(first, second);
  const View<T> lower_right = right.row_range(first, panel.rows - first);
  const View<T> t11 = t.block(0, 0, first, first);
  const View<T> t12 = t.block(0, first, first, second);
  const View<T> t22 = t.block(first, first, second, second);
  const View<T> r12 = r.block(0, first, first, second);
  const Product inner{.op_a = Op::adjoint, .beta = 0};

  householder<T>(device, left, r.block(0, 0, first, first), t11);
  gemm<T>(device, inner, left, right, t12);
  gemm<T>(device, inner, t11, t12, r12);
  gemm<T>(device, {.alpha = -1}, left, r12, right);
  householder<T>(device, lower_right, r.block(first, first, second, second), t22);

  // T₁₂ = −T₁₁·V₁ᴴ·V₂·T₂₂, with R₁₂'s place as the buffer.
  gemm<T>(device, inner, left.row_range(first, lower_right.rows), lower_right, t12);
  gemm<T>(device, {.beta = 0}, t12, t22, r12);
  gemm<T>(device, {.alpha = -1, .beta = 0}, t11, r12, t12);
  copy<T>(device, right.row_range(0, first), r12);
  set<T>(device, right.row_range(0, first));
}

}  // namespace starla::core
