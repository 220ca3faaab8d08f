#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"

namespace starla::core {

/// `band` has the diagonal of a real tridiagonal matrix with a norm near 1, and in a second column the entries under
/// it. Its first column gets the ascending eigenvalues, and Z their vectors. A CPU calls LAPACK. A GPU takes the stage
/// in batched_spectra/, and it alone uses `work`.
template <class R> struct Stedc {
  static constexpr auto name = "stedc";
  static Shape work_for(Index order) { return {order + 64, 2 * order + 64}; }
  static Cost cost(Shape, Shape z, Shape) { return arithmetic_cost<R>(volume(z.rows, z.rows, z.rows + 2000), 100); }
  void cpu(InOut<double> band, Out<R> z, Out<R> work) const;
  void cuda(Gpu& gpu, InOut<double> band, Out<R> z, Out<R> work) const;
};

}  // namespace starla::core
