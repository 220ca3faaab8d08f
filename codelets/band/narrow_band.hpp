#pragma once

#include <utility>

#include "codelets/band/band.hpp"
#include "codelets/base/cost.hpp"
#include "codelets/qr/householder.hpp"

namespace starla::core {

/// Reduces a band from `wide` to `narrow` by chasing bulges with block reflectors.
///
/// Sweep s clears `narrow` rows. Its steps alternate between the right and the left, and move `wide`
/// columns on after each pair. Step q may run once the sweep before has done step q + 3, so the
/// steps with the same q + 4s form a wavefront: one batch of panels and three batched products.
template <class T> struct NarrowBand {
  Index order, wide, narrow;  ///< wide is at least twice narrow
  Index first_wavefront = 0, last_wavefront = 0;

  Index wavefronts() const { return std::max<Index>(4 * ceil_div(order, narrow) - 6, 0); }
  /// Zero columns follow the matrix, so that every step has the same size.
  Shape storage() const { return band_storage(wide, order + 2 * wide); }
  Shape buffer() const { return {(5 * wide + narrow) * narrow, steps_in(0) + 1}; }

  static constexpr auto name = "narrow_band";
  Cost cost(Shape, Shape) const {
    const Index count = last_wavefront - first_wavefront;
    return arithmetic_cost<T>(4 * volume(wide, wide, narrow) * volume(count, steps_in(first_wavefront / 4 * narrow)),
                              15 * static_cast<double>(count));
  }
  void cpu(InOut<T> band, Out<T> buffer) const { run(Cpu{}, {band}, buffer); }
  void cuda(Gpu& gpu, InOut<T> band, Out<T> buffer) const { run(gpu, {band}, buffer); }
  void opencl(Opencl& device, InOut<T> band, Out<T> buffer) const { run(device, {band}, buffer); }

 private:
  Index spacing() const { return 2 * wide - narrow; }
  Index steps_in(Index from_column) const { return ceil_div(std::max<Index>(order - from_column, 0), spacing()); }

  template <class Device> void run(Device&& device, Band<T> band, View<T> buffer) const {
    for (Index wavefront = first_wavefront; wavefront < last_wavefront; ++wavefront) {
      const Index step = wavefront % 4;  // of the youngest sweep
      const Index c = (wavefront / 4 + 1) * narrow + step / 2 * wide;
      if (c >= order) continue;
      // A sweep's first panel is lower than the later ones. It joins the batch from their place, which holds zeros.
      const View<T> first_panel = band.block(c - narrow, c, narrow, wide);
      const View<T> usual_panel = band.block(c - wide, c, narrow, wide);
      if (step == 0) move(device, first_panel, usual_panel);
      if (step % 2 == 0)
        reflect(device, Op::adjoint, band.block(c - wide, c, 2 * wide, wide), steps_in(c), buffer);
      else
        reflect(device, Op::none, band.block(c, c, wide, 2 * wide), steps_in(c), buffer);
      if (step == 0) move(device, usual_panel, first_panel);
    }
  }

  template <class Device> static void move(Device&& device, View<T> from, View<T> to) {
    copy<T>(device, from, to);
    set<T>(device, from);
  }

  /// Triangularises the first columns of op(block) and reflects the rest, for `count` blocks along the band.
  template <class Device> void reflect(Device&& device, Op op, View<T> block, Index count, View<T> buffer) const {
    const bool left = op == Op::none;
    const Index along_band = spacing() * (block.ld + 1);
    const View<T> panel = left ? block.col_range(0, narrow) : block.row_range(0, narrow);
    const View<T> rest = left ? block.col_range(narrow, spacing()) : block.row_range(narrow, spacing());
    T* free = buffer.data;
    const auto take = [&](Shape shape) {
      return View<T>{std::exchange(free, free + shape.size()), shape.rows, shape.cols, shape.rows};
    };
    const View<T> v = take({wide, narrow});
    const View<T> t = take({narrow, narrow});
    const View<T> x = take(Shape{narrow, spacing()}.under(op));
    const View<T> w = take(x.shape());
    const Index next = buffer.ld;

    leaf::householder<T>(device, {op, panel, block.block(0, 0, narrow, narrow), v, t, count, along_band, next, next});
    if (left) {
      gemm<T>(device, {.op_a = Op::adjoint, .beta = 0, .batch = {count, next, along_band, next}}, v, rest, x);
      gemm<T>(device, {.op_a = Op::adjoint, .beta = 0, .batch = {count, next, next, next}}, t, x, w);
      gemm<T>(device, {.alpha = -1, .batch = {count, next, next, along_band}}, v, w, rest);
    } else {
      gemm<T>(device, {.beta = 0, .batch = {count, along_band, next, next}}, rest, v, x);
      gemm<T>(device, {.beta = 0, .batch = {count, next, next, next}}, x, t, w);
      gemm<T>(device, {.op_b = Op::adjoint, .alpha = -1, .batch = {count, next, next, along_band}}, w, v, rest);
    }
  }
};

}  // namespace starla::core
