// The steps of a reduction to a band whose updates are delayed: the trailing matrix stands for A − N·Fᴴ.
// N, the near factor, has the rows of the panel, and F those of its product with the trailing matrix.
#pragma once

#include "codelets/backend/host_matrix.hpp"
#include "codelets/opencl/opencl.hpp"
#include "codelets/qr/panel_qr.hpp"

namespace starla::core {

/// Brings a panel up to date, and factors its rows from `skipped` on as PanelQr does. U := V·T.
/// Rows of the panel beyond those of N are zeros.
template <class T> struct UpdatedPanelQr {
  Index skipped;

  static constexpr auto name = "panel_qr";
  static Cost cost(Shape panel, Shape near, Shape, Shape, Shape, Shape) {
    return arithmetic_cost<T>(volume(panel.rows, panel.cols, 3 * panel.cols + near.cols),
                              5 + static_cast<double>(panel.cols) / 4);
  }
  void cpu(InOut<T> panel, In<T> near, In<T> far, Out<T> r, Out<T> t, Out<T> u) const {
    run(Cpu{}, panel, near, far, r, t, u);
  }
  void cuda(Gpu& gpu, InOut<T> panel, In<T> near, In<T> far, Out<T> r, Out<T> t, Out<T> u) const {
    const Gpu::Urgent urgent(gpu);
    run(gpu, panel, near, far, r, t, u);
  }
  void opencl(Opencl& device, InOut<T> panel, In<T> near, In<T> far, Out<T> r, Out<T> t, Out<T> u) const {
    run(device, panel, near, far, r, t, u);
  }

 private:
  template <class Device>
  void run(Device&& device, View<T> panel, In<T> near, In<T> far, View<T> r, View<T> t, View<T> u) const {
    if (near.cols > 0) gemm<T>(device, {.op_b = Op::adjoint, .alpha = -1}, near, far, panel.row_range(0, near.rows));
    const View<T> v = panel.row_range(skipped, panel.rows - skipped);
    leaf::householder<T>(device, {Op::none, v, r, v, t});
    if (u.rows > 0) gemm<T>(device, {.beta = 0}, v.row_range(0, u.rows), t, u);
  }
};

/// Y += op(A)·U, for A's share in one strip of its columns. Of a Hermitian A, a strip starts with its diagonal block,
/// and also stands for its own mirror image.
template <class T> struct StripProduct {
  Op op;
  bool is_hermitian;
  Index first;  ///< the strip's first column
  bool starts;  ///< Y is not read

  static constexpr auto name = "strip_product";
  Cost cost(Shape strip, Shape u, Shape) const {
    return arithmetic_cost<T>(volume(is_hermitian ? 2 * strip.rows - strip.cols : strip.rows, strip.cols, u.cols), 2);
  }
  void cpu(In<T> strip, In<T> u, InOut<T> y) const { run(Cpu{}, strip, u, y); }
  void cuda(Gpu& gpu, In<T> strip, In<T> u, InOut<T> y) const { run(gpu, strip, u, y); }
  void opencl(Opencl& device, In<T> strip, In<T> u, InOut<T> y) const { run(device, strip, u, y); }

 private:
  template <class Device> void run(Device&& device, In<T> strip, In<T> u, View<T> y) const {
    const bool is_plain = is_hermitian || op == Op::none;
    const View<T> target = is_plain ? y.row_range(y.rows - strip.rows, strip.rows) : y.row_range(first, strip.cols);
    const bool overwrites = starts && target.rows == y.rows;
    if (starts && !overwrites) set<T>(device, y);
    gemm<T>(device, {.op_a = is_plain ? Op::none : op, .beta = overwrites ? 0. : 1.}, strip,
            is_plain ? u.row_range(first, strip.cols) : u, target);
    if (const Index below = strip.rows - strip.cols; is_hermitian && below > 0) {
      gemm<T>(device, {.op_a = Op::adjoint}, strip.row_range(strip.cols, below), u.row_range(u.rows - below, below),
              y.row_range(first, strip.cols));
    }
  }
};

/// Y := −F·Nᴴ·U.
template <class T> struct DelayedProduct {
  static constexpr auto name = "delayed_product";
  static Cost cost(Shape near, Shape far, Shape u, Shape) {
    return arithmetic_cost<T>(volume(near.rows + far.rows, near.cols, u.cols), 2);
  }
  void cpu(In<T> near, In<T> far, In<T> u, Out<T> y) const {
    run(Cpu{}, near, far, u, y, HostMatrix<T>({near.cols, u.cols}).view());
  }
  void cuda(Gpu& gpu, In<T> near, In<T> far, In<T> u, Out<T> y) const {
    Gpu::Workspace workspace(gpu);
    run(gpu, near, far, u, y, workspace.take<T>(near.cols, u.cols));
  }
  void opencl(Opencl& device, In<T> near, In<T> far, In<T> u, Out<T> y) const {
    Opencl::Workspace workspace(device);
    run(device, near, far, u, y, workspace.take<T>(near.cols, u.cols));
  }

 private:
  template <class Device> static void run(Device&& device, In<T> near, In<T> far, In<T> u, View<T> y, View<T> small) {
    if (near.cols == 0) return set<T>(device, y);
    gemm<T>(device, {.op_a = Op::adjoint, .beta = 0}, near, u, small);
    gemm<T>(device, {.alpha = -1, .beta = 0}, far, small, y);
  }
};

/// Writes the new columns of the factors, where Y is the sum of two parts: N := V and F := Y. For the reflection of a
/// Hermitian matrix from both sides, N := [V W] and F := [W V], with W = Y − V·Uᴴ·Y/2.
template <class T> struct DelayUpdate {
  bool is_hermitian;

  static constexpr auto name = "delay_update";
  Cost cost(Shape v, Shape, Shape, Shape, Shape, Shape) const {
    return arithmetic_cost<T>(volume(v.rows, v.cols, is_hermitian ? 2 * v.cols : 1), is_hermitian ? 4 : 1);
  }
  void cpu(In<T> v, In<T> u, In<T> part, In<T> other_part, Out<T> near, Out<T> far) const {
    run(Cpu{}, v, u, part, other_part, near, far, HostMatrix<T>({v.cols, v.cols}).view());
  }
  void cuda(Gpu& gpu, In<T> v, In<T> u, In<T> part, In<T> other_part, Out<T> near, Out<T> far) const;
  void opencl(Opencl& device, In<T> v, In<T> u, In<T> part, In<T> other_part, Out<T> near, Out<T> far) const {
    copy<T, T>(device, v.row_range(0, near.rows), near.col_range(0, v.cols));
    copy<T, T>(device, part, far.col_range(0, v.cols));
    geadd<T>(device, 1, other_part, 1, far.col_range(0, v.cols));
    if (!is_hermitian) return;
    copy<T, T>(device, v, far.col_range(v.cols, v.cols));
    Opencl::Workspace workspace(device);
    symmetrise(device, v, u, near, far, workspace.take<T>(v.cols, v.cols));
  }

  STARLA_HD void operator()(Index i, Index j, In<T> v, In<T> part, In<T> other_part, View<T> near, View<T> far) const {
    if (i < near.rows) near(i, j) = v(i, j);
    if (i < far.rows) far(i, j) = part(i, j) + other_part(i, j);
    if (is_hermitian) far(i, v.cols + j) = v(i, j);
  }

 private:
  template <class Device>
  void run(Device&& device, In<T> v, In<T> u, In<T> part, In<T> other_part, View<T> near, View<T> far,
           View<T> small) const {
    for_each_entry(device, {std::max(near.rows, far.rows), v.cols}, *this, v, part, other_part, near, far);
    if (is_hermitian) symmetrise(device, v, u, near, far, small);
  }
  template <class Device>
  static void symmetrise(Device&& device, In<T> v, In<T> u, View<T> near, View<T> far, View<T> small) {
    const View<T> w = far.col_range(0, v.cols);
    gemm<T>(device, {.op_a = Op::adjoint, .beta = 0}, u, w, small);
    gemm<T>(device, {.alpha = -0.5}, v, small, w);
    copy<T>(device, w, near.col_range(v.cols, v.cols));
  }
};

}  // namespace starla::core
