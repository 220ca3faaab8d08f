#pragma once

#include "codelets/backend/schur.hpp"
#include "codelets/base/cost.hpp"

namespace starla::core {

/// A := T where A = Z·T·Zᴴ, by LAPACK and so on the host.
template <class W> struct Gees {
  static constexpr auto name = "gees";
  static Cost cost(Shape a, Shape) { return arithmetic_cost<W>(50 * volume(a.rows, a.rows, a.rows)); }
  void cpu(InOut<W> a, Out<W> z) const {
    const Schur<W> schur(HostMatrix<W>::copy_of(View<W>(a)), false);
    copy<W, W>(Cpu{}, schur.t.view(), a);
    copy<W, W>(Cpu{}, schur.z.view(), z);
  }
};

}  // namespace starla::core
