#pragma once

#include "codelets/backend/fourier.hpp"
#include "codelets/elementwise/add.hpp"

namespace starla::core {

/// Y := β·Y + α·op(F)·X for the discrete Fourier transform F, in FP64. `work` has two columns for each of X.
template <class T> struct Dft {
  Fourier fourier;
  Op op;
  Blend blend;

  /// F is symmetric, so Fᴴ is F between two conjugations.
  STARLA_HD static Phasor turned(Op op, Phasor z) { return op == Op::none ? z : conj(z); }
  struct Load {
    Op op;
    STARLA_HD void operator()(Index i, Index j, In<T> x, View<Phasor> data) const {
      data(i, j) = turned(op, convert<Phasor>(x(i, j)));
    }
  };
  struct Store {
    Op op;
    Blend blend;
    STARLA_HD void operator()(Index i, Index j, View<Phasor> data, View<T> y) const {
      blend.store(turned(op, data(i, j)), y(i, j));
    }
  };

  static constexpr auto name = "dft";
  static Cost cost(Shape x, Shape, Shape) {
    return arithmetic_cost<double>(5 * std::log2(static_cast<double>(x.rows)) * volume(x.rows, x.cols), 4);
  }
  void cpu(In<T> x, InOut<T> y, Out<Phasor> work) const { run(Cpu{}, x, y, work); }
  void cuda(Gpu& gpu, In<T> x, InOut<T> y, Out<Phasor> work) const;

  template <class Device> void run(Device&& device, In<T> x, View<T> y, View<Phasor> work) const {
    const View<Phasor> data{work.data, x.rows, x.cols, x.rows};
    for_each_entry(device, data.shape(), Load{op}, x, data);
    fourier(device, data, data.col_range(x.cols, x.cols));
    for_each_entry(device, y.shape(), Store{op, blend}, data, y);
  }
};

}  // namespace starla::core
