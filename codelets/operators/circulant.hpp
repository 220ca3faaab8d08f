// Products with a circulant matrix by Fourier transforms, in FP64.
#pragma once

#include "codelets/backend/fourier.hpp"
#include "codelets/elementwise/add.hpp"

namespace starla::core {

/// Y := β·Y + α·(the leading block of op(C))·X. `spectrum` has the N eigenvalues of C over N, and `work` two
/// columns of that length for each of X.
template <class T> struct Circulant {
  Fourier fourier;
  Op op;
  Blend blend;

  struct Pad {
    STARLA_HD void operator()(Index i, Index j, In<T> x, View<Phasor> data) const {
      data(i, j) = i < x.rows ? convert<Phasor>(x(i, j)) : 0;
    }
  };
  /// Between two conjugations, the transform is its own inverse.
  struct Filter {
    Op op;
    STARLA_HD void operator()(Index i, Index j, In<Phasor> spectrum, View<Phasor> data) const {
      data(i, j) = conj(data(i, j) * (op == Op::none ? spectrum(i) : conj(spectrum(i))));
    }
  };
  struct Cut {
    Blend blend;
    STARLA_HD void operator()(Index i, Index j, View<Phasor> data, View<T> y) const {
      blend.store(conj(data(i, j)), y(i, j));
    }
  };

  static constexpr auto name = "circulant";
  static Cost cost(Shape, Shape, Shape, Shape work) {
    return arithmetic_cost<double>(10 * std::log2(static_cast<double>(work.rows)) * volume(work.rows, work.cols), 7);
  }
  void cpu(In<Phasor> spectrum, In<T> x, InOut<T> y, Out<Phasor> work) const { run(Cpu{}, spectrum, x, y, work); }
  void cuda(Gpu& gpu, In<Phasor> spectrum, In<T> x, InOut<T> y, Out<Phasor> work) const;

  template <class Device> void run(Device&& device, In<Phasor> spectrum, In<T> x, View<T> y, View<Phasor> work) const {
    const View<Phasor> data{work.data, work.rows, x.cols, work.rows};
    const View<Phasor> spare = data.col_range(x.cols, x.cols);
    for_each_entry(device, data.shape(), Pad{}, x, data);
    fourier(device, data, spare);
    for_each_entry(device, data.shape(), Filter{op}, spectrum, data);
    fourier(device, data, spare);
    for_each_entry(device, y.shape(), Cut{blend}, data, y);
  }
};

}  // namespace starla::core
