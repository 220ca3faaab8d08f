#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// Of some samples.
template <class W> struct Moments {
  W mean = 0;
  double squares = 0;  ///< of the distances from the mean
};

/// Adds the samples y(i, j)·conj(z(i, j)) to the moments of row i, in FP64 and in one pass.
template <class T> struct Welford {
  Index earlier;  ///< samples that the moments have seen; with none, they are not read

  using State = Moments<Wide<T>>;
  /// Of the distances from a value near the mean, so that nothing cancels.
  struct Sums {
    Wide<T> plain = 0;
    double squares = 0;
    STARLA_HD Sums& operator+=(const Sums& other) { return *this = {plain + other.plain, squares + other.squares}; }
  };

  static constexpr auto name = "welford";
  static Cost cost(Shape y, Shape, Shape) { return arithmetic_cost<Wide<T>>(3 * volume(y.rows, y.cols)); }
  void cpu(In<T> y, In<T> z, InOut<State> state) const { reduce_rows<Sums>(Cpu{}, y.shape(), *this, y, z, state); }
  void cuda(Gpu& gpu, In<T> y, In<T> z, InOut<State> state) const;

  STARLA_HD Wide<T> centre(Index i, In<T> y, In<T> z, View<State> state) const {
    return earlier > 0 ? state(i).mean : widen(y(i)) * conj(widen(z(i)));
  }
  STARLA_HD void add(Sums& sums, Index i, Index j, In<T> y, In<T> z, View<State> state) const {
    const Wide<T> distance = widen(y(i, j)) * conj(widen(z(i, j))) - centre(i, y, z, state);
    sums += {distance, abs_squared(distance)};
  }
  STARLA_HD void finish(const Sums& sums, Index i, In<T> y, In<T> z, View<State> state) const {
    const auto count = static_cast<double>(earlier + y.cols);
    const double added = std::fmax(sums.squares - abs_squared(sums.plain) / count, 0.0);
    state(i) = {centre(i, y, z, state) + sums.plain / count, (earlier > 0 ? state(i).squares : 0) + added};
  }
};

}  // namespace starla::core
