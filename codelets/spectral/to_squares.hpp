#pragma once

#include "codelets/band/band.hpp"
#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// Takes a bidiagonal B out of band storage: row j of `squares` gets |scale·B(j, j)|² and |scale·B(j − 1, j)|².
template <class T> struct ToSquares {
  double scale;

  static constexpr auto name = "to_squares";
  static Cost cost(Shape, Shape) { return {}; }
  void cpu(In<T> band, Out<double> squares) const { for_each_entry(Cpu{}, squares.shape(), *this, band, squares); }
  void cuda(Gpu& gpu, In<T> band, Out<double> squares) const;

  STARLA_HD void operator()(Index j, Index above, In<T> band, View<double> squares) const {
    squares(j, above) = abs_squared(widen(Band<const T>{band}(j - above, j)) * scale);
  }
};

}  // namespace starla::core
