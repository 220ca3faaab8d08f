#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"
#include "codelets/operators/covariance.hpp"

namespace starla::core {

/// Fills a tile with the covariances of two sets of points, one to a row. Distances come from differences:
/// expanding the square would lose them far from the origin.
template <class T> struct KernelTile {
  Covariance covariance;

  using Points = In<Real<T>>;
  static constexpr auto name = "kernel_tile";
  Cost cost(Shape targets, Shape sources, Shape) const {
    const Index each = 2 * targets.cols + (covariance.kind == Covariance::Kind::general ? 5000 : 50);
    return arithmetic_cost<Real<T>>(volume(targets.rows, sources.rows, each));
  }
  void cpu(Points targets, Points sources, Out<T> a) const;
  void cuda(Gpu& gpu, Points targets, Points sources, Out<T> a) const;
};

}  // namespace starla::core
