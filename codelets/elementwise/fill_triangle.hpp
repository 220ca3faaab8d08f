#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// Writes out in full the matrix that one triangle of a tile stands for.
template <class T> struct FillTriangle {
  Part part;

  static constexpr auto name = "complete";
  static Cost cost(Shape) { return {}; }
  void cpu(InOut<T> a) const { copy<T, T>(Cpu{}, a, a, {.part = part}); }
  void cuda(Gpu& gpu, InOut<T> a) const { copy<T, T>(gpu, a, a, {.part = part}); }
  void opencl(Opencl& device, InOut<T> a) const { copy<T, T>(device, a, a, {.part = part}); }
};

}  // namespace starla::core
