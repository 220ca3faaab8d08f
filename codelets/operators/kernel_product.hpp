#pragma once

#include "codelets/backend/host_matrix.hpp"
#include "codelets/elementwise/add.hpp"
#include "codelets/operators/kernel_tile.hpp"

namespace starla::core {

/// Y := β·Y + α·K·X for the K of KernelTile, which is never held whole.
template <class T> struct KernelProduct {
  Covariance covariance;
  Blend blend;

  using Points = In<Real<T>>;
  static constexpr auto name = "kernel_product";
  Cost cost(Shape targets, Shape sources, Shape x, Shape) const {
    Cost total = KernelTile<T>{covariance}.cost(targets, sources, {});
    total.flops += arithmetic_cost<T>(volume(targets.rows, x.rows, x.cols)).flops;
    return total;
  }
  void cpu(Points targets, Points sources, In<T> x, InOut<T> y) const {
    HostMatrix<T> patch({256, 128});
    by_patches(Cpu{}, patch.view(), targets, sources, x, y,
               [&](Points down, Points across, View<T> k) { KernelTile<T>{covariance}.cpu(down, across, {k}); });
  }
  void cuda(Gpu& gpu, Points targets, Points sources, In<T> x, InOut<T> y) const;

  template <class Device, class Fill>
  void by_patches(Device&& device, View<T> patch, Points targets, Points sources, In<T> x, View<T> y, Fill fill) const {
    for (Index top = 0; top < y.rows; top += patch.rows) {
      for (Index left = 0; left < x.rows; left += patch.cols) {
        const View<T> k = patch.block(0, 0, std::min(patch.rows, y.rows - top), std::min(patch.cols, x.rows - left));
        fill(targets.row_range(top, k.rows), sources.row_range(left, k.cols), k);
        gemm<T>(device, {.alpha = blend.alpha, .beta = left == 0 ? blend.beta : 1}, k, x.row_range(left, k.cols),
                y.row_range(top, k.rows));
      }
    }
  }
};

}  // namespace starla::core
