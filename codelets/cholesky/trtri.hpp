#pragma once

#include "codelets/backend/triangular.hpp"
#include "codelets/base/cost.hpp"

namespace starla::core {

/// L := L⁻¹.
template <class T> struct Trtri {
  static constexpr auto name = "trtri";
  static Cost cost(Shape l) {
    return arithmetic_cost<T>(volume(l.rows, l.rows, l.rows) / 6, static_cast<double>(ceil_div(l.rows, 32)));
  }
  void cpu(InOut<T> l) const { trtri<T>(Cpu{}, l); }
  void cuda(Gpu& gpu, InOut<T> l) const {
    const Gpu::Urgent urgent(gpu);
    trtri<T>(gpu, l);
  }
};

}  // namespace starla::core
