#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// A := 0.
template <class T> struct Clear {
  static constexpr auto name = "clear";
  static Cost cost(Shape) { return {}; }
  void cpu(Out<T> a) const { set<T>(Cpu{}, a); }
  void cuda(Gpu& gpu, Out<T> a) const { set<T>(gpu, a); }
  void opencl(Opencl& device, Out<T> a) const { set<T>(device, a); }
};

}  // namespace starla::core
