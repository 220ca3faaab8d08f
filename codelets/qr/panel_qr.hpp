#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/qr/householder.hpp"

namespace starla::core {

/// panel := V, where panel = (I − V·T·Vᴴ)·[R; 0].
template <class T> struct PanelQr {
  static constexpr auto name = "panel_qr";
  static Cost cost(Shape panel, Shape, Shape) {
    return arithmetic_cost<T>(1.5 * volume(panel.rows, panel.cols, panel.cols),
                              3 + static_cast<double>(panel.cols) / 4);
  }
  void cpu(InOut<T> panel, Out<T> r, Out<T> t) const { run(Cpu{}, panel, r, t); }
  void cuda(Gpu& gpu, InOut<T> panel, Out<T> r, Out<T> t) const {
    const Gpu::Urgent urgent(gpu);
    run(gpu, panel, r, t);
  }
  void opencl(Opencl& device, InOut<T> panel, Out<T> r, Out<T> t) const { run(device, panel, r, t); }

  template <class Device> static void run(Device&& device, View<T> panel, View<T> r, View<T> t) {
    set<T>(device, r);
    set<T>(device, t);
    householder<T>(device, panel, r, t);
  }
};

}  // namespace starla::core
