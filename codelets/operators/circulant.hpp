// Products with a circulant matrix by radix-2 Stockham transforms, in FP64.
#pragma once

#include "codelets/elementwise/add.hpp"

namespace starla::core {

using Phasor = Complex<double>;

/// Joins transforms of length `span` into ones twice as long. `roots` holds exp(−2πik/N) for k < N/2.
struct Butterflies {
  Index span;
  Index stride;  ///< N/2 over the span

  STARLA_HD void operator()(Index i, Index j, In<Phasor> roots, In<Phasor> from, View<Phasor> to) const {
    const Index k = i & (span - 1);
    const Phasor even = from(i, j);
    const Phasor odd = from(i + roots.rows, j) * roots(k * stride);
    to(2 * i - k, j) = even + odd;
    to(2 * i - k + span, j) = even - odd;
  }
};

/// Transforms the columns of `data`, and may swap it with `spare`.
template <class Device> void fourier(Device&& device, In<Phasor> roots, View<Phasor>& data, View<Phasor>& spare) {
  for (Index span = 1; span < data.rows; span *= 2) {
    for_each_entry(device, {roots.rows, data.cols}, Butterflies{span, roots.rows / span}, roots, In<Phasor>(data),
                   spare);
    std::swap(data, spare);
  }
}

/// Y := β·Y + α·(the leading block of op(C))·X. `spectrum` has the N eigenvalues of C over N, and `work` two
/// columns of that length for each of X.
template <class T> struct Circulant {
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
  static Cost cost(Shape, Shape, Shape, Shape, Shape work) {
    const double passes = std::log2(static_cast<double>(work.rows));
    return arithmetic_cost<double>(30 * passes * volume(work.rows, work.cols), 2 * passes + 3);
  }
  void cpu(In<Phasor> roots, In<Phasor> spectrum, In<T> x, InOut<T> y, Out<Phasor> work) const {
    run(Cpu{}, roots, spectrum, x, y, work);
  }
  void cuda(Gpu& gpu, In<Phasor> roots, In<Phasor> spectrum, In<T> x, InOut<T> y, Out<Phasor> work) const;

  template <class Device>
  void run(Device&& device, In<Phasor> roots, In<Phasor> spectrum, In<T> x, View<T> y, View<Phasor> work) const {
    View<Phasor> data = work.col_range(0, x.cols);
    View<Phasor> spare = work.col_range(x.cols, x.cols);
    for_each_entry(device, data.shape(), Pad{}, x, data);
    fourier(device, roots, data, spare);
    for_each_entry(device, data.shape(), Filter{op}, spectrum, data);
    fourier(device, roots, data, spare);
    for_each_entry(device, y.shape(), Cut{blend}, data, y);
  }
};

}  // namespace starla::core
