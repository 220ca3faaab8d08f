#pragma once

#include "codelets/backend/host_matrix.hpp"
#include "codelets/base/cost.hpp"

namespace starla::core {

/// C := β·C + α·op(A)·B in FP32, for an A that is stored in 16 bits and is widened a block at a time.
template <class Stored> struct WideningGemm {
  Product product;

  static constexpr auto name = "widening_gemm";
  static Cost cost(Shape a, Shape b, Shape) { return arithmetic_cost<float>(volume(a.rows, a.cols, b.cols + 16), 2); }
  void cpu(In<Stored> a, In<float> b, InOut<float> c) const {
    run(Cpu{}, HostMatrix<float>({512, 384}).view(), a, b, c);
  }
  void cuda(Gpu& gpu, In<Stored> a, In<float> b, InOut<float> c) const {
    Gpu::Workspace workspace(gpu);
    const Index cols = std::min<Index>(a.cols, gpu.fitting<float>(1024) / 8 * 8);
    run(gpu, workspace.take<float>(std::min(gpu.fitting<float>(cols) / 8 * 8, a.rows), cols), a, b, c);
  }

 private:
  template <class Device>
  void run(Device&& device, View<float> buffer, In<Stored> a, In<float> b, View<float> c) const {
    const bool is_plain = product.op_a == Op::none;
    for (Index left = 0; left < a.cols; left += buffer.cols) {
      for (Index top = 0; top < a.rows; top += buffer.rows) {
        const View<float> block =
            buffer.block(0, 0, std::min(buffer.rows, a.rows - top), std::min(buffer.cols, a.cols - left));
        copy<Stored, float>(device, a.block(top, left, block.rows, block.cols), block);
        const auto [outer, inner] = block.shape().under(product.op_a);
        const Index done = is_plain ? left : top;
        gemm<float>(device, {.op_a = product.op_a, .alpha = product.alpha, .beta = done == 0 ? product.beta : 1}, block,
                    b.row_range(done, inner), c.row_range(is_plain ? top : left, outer));
      }
    }
  }
};

}  // namespace starla::core
