#pragma once

#include "codelets/band/band.hpp"
#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// Copies the entries of op(A) that lie in the band, and in the columns of this storage, into it.
template <class T> struct ToBand {
  Op op;
  Position origin;  ///< of op(A)
  Index first;      ///< column of the storage

  static constexpr auto name = "to_band";
  static Cost cost(Shape, Shape) { return {}; }
  void cpu(In<T> a, InOut<Arithmetic<T>> band) const { for_each_entry(Cpu{}, a.shape().under(op), *this, a, band); }
  void cuda(Gpu& gpu, In<T> a, InOut<Arithmetic<T>> band) const;

  STARLA_HD void operator()(Index i, Index j, In<T> a, View<Arithmetic<T>> storage) const {
    const Band<Arithmetic<T>> band{storage, first};
    const Index diagonal = origin.col + j - origin.row - i;
    if (diagonal < 0 || diagonal > band.width()) return;
    if (origin.col + j < first || origin.col + j >= first + storage.cols) return;
    band(origin.row + i, origin.col + j) = convert<Arithmetic<T>>(op == Op::none ? a(i, j) : conj(a(j, i)));
  }
};

}  // namespace starla::core
