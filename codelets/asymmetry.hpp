#pragma once

#include "codelets/survey.hpp"

namespace starla::core {

/// Surveys a tile of (A − Aᴴ)/2 on and below the diagonal, given the tile of A and its mirror image.
template <class T> struct Asymmetry {
  Position origin;

  static constexpr auto name = "asymmetry";
  static Cost cost(Shape a, Shape, Shape findings) { return Survey<T>::cost(a, findings); }
  void cpu(In<T> a, In<T> mirror, Out<Findings> findings) const {
    Findings sum;
    for_each_entry(Cpu{}, a.shape(), [&](Index i, Index j) { (*this)(sum, i, j, a, mirror); });
    findings(0) = sum;
  }
  void cuda(Gpu& gpu, In<T> a, In<T> mirror, Out<Findings> findings) const;

  STARLA_HD void operator()(Findings& sum, Index i, Index j, In<T> a, In<T> mirror) const {
    const Position position{origin.row + i, origin.col + j};
    if (position.row < position.col) return;
    const Wide<T> gap = widen(a(i, j)) * 0.5 - conj(widen(mirror(j, i))) * 0.5;
    sum.add(gap, position);
    if (position.row != position.col) sum.squares.add(gap);
  }
};

}  // namespace starla::core
