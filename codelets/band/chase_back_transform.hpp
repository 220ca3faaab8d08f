#pragma once

#include <algorithm>

#include "codelets/backend/blas.hpp"
#include "codelets/band/chase_blocks.hpp"
#include "codelets/base/cost.hpp"

namespace starla::core {

/// X := Q·X for the product Q of some sweeps' reflectors. X has 2·width rows of zeros at its end.
///
/// Block (g, h) follows (g, h − 1) and (g + 1, h), so those with the same h − g are one batch, on rows that abut.
template <class T> struct ChaseBackTransform {
  ChaseBlocks blocks;

  Shape buffer(Index cols) const { return {blocks.groups() * blocks.width, cols}; }

  static constexpr auto name = "undo_chase";
  Cost cost(Shape storage, Shape x, Shape) const {
    return arithmetic_cost<T>(0.8 * volume(storage.rows, storage.cols, x.cols), 2 * static_cast<double>(blocks.hops()));
  }
  void cpu(In<T> storage, InOut<T> x, Out<T> buffer) const { run(Cpu{}, storage, x, buffer); }
  void cuda(Gpu& gpu, In<T> storage, InOut<T> x, Out<T> buffer) const { run(gpu, storage, x, buffer); }

 private:
  template <class Device> void run(Device&& device, In<T> storage, View<T> x, View<T> buffer) const {
    const Index width = blocks.width;
    const Index next = (blocks.hops() + 1) * storage.ld;
    const View<T> w = buffer.row_range(0, width);
    for (Index lead = 1 - blocks.groups(); lead < blocks.hops(); ++lead) {
      const Index g = std::max<Index>(-lead, 0);
      const Index h = g + lead;
      const Index count = std::min(blocks.groups() - g, ceil_div(blocks.hops() - g - h, 2));
      const View<T> rows = x.row_range(blocks.first_row(g, h), 2 * width);
      gemm<T>(device, {.op_a = Op::adjoint, .beta = 0, .batch = {count, next, 2 * width, width}},
              blocks.part(storage, ChaseBlocks::v, g, h), rows, w);
      gemm<T>(device, {.alpha = -1, .batch = {count, next, width, 2 * width}},
              blocks.part(storage, ChaseBlocks::y, g, h), w, rows);
    }
  }
};

}  // namespace starla::core
