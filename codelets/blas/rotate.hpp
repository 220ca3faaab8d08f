#pragma once

#include "codelets/backend/host_matrix.hpp"
#include "codelets/base/cost.hpp"

namespace starla::core {

/// The first columns of Q := Q·Z, a strip of rows at a time.
template <class T> struct Rotate {
  static constexpr auto name = "rotate";
  static Cost cost(Shape q, Shape z) { return arithmetic_cost<T>(volume(q.rows, z.rows, z.cols), 2); }
  void cpu(InOut<T> q, In<T> z) const { run(Cpu{}, HostMatrix<T>({1000, z.cols}).view(), q, z); }
  void cuda(Gpu& gpu, InOut<T> q, In<T> z) const {
    Gpu::Workspace workspace(gpu);
    run(gpu, workspace.take<T>(std::clamp<Index>(gpu.fitting<T>(z.cols) / 8 * 8, 1, q.rows), z.cols), q, z);
  }

  template <class Device> static void run(Device&& device, View<T> buffer, View<T> q, In<T> z) {
    for (Index top = 0; top < q.rows; top += buffer.rows) {
      const View<T> strip = buffer.row_range(0, std::min(buffer.rows, q.rows - top));
      gemm<T>(device, {.beta = 0}, q.row_range(top, strip.rows), z, strip);
      copy<T>(device, strip, q.block(top, 0, strip.rows, strip.cols));
    }
  }
};

}  // namespace starla::core
