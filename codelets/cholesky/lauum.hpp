#pragma once

#include "codelets/backend/triangular.hpp"
#include "codelets/base/cost.hpp"

namespace starla::core {

/// The lower triangle of L := Lᴴ·L.
template <class T> struct Lauum {
  static constexpr auto name = "lauum";
  static Cost cost(Shape l) { return arithmetic_cost<T>(volume(l.rows, l.rows, l.rows) / 6, 2); }
  void cpu(InOut<T> l) const { lauum<T>(Cpu{}, l); }
  void cuda(Gpu& gpu, InOut<T> l) const { lauum<T>(gpu, l); }
};

}  // namespace starla::core
