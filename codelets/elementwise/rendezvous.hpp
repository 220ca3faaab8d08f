#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"
#include "codelets/base/view.hpp"

namespace starla::core {

/// Does nothing. It draws a tile to its GPU, and makes the readers of a second one wait until then.
template <class T, class Mode> struct Rendezvous {
  static constexpr auto name = "rendezvous";
  static Cost cost(Shape, Shape) { return {.launches = 0, .workers = Workers::gpus}; }
  void cpu(In<T> /*first*/, Mode /*second*/) const {}
  void cuda(Gpu& /*gpu*/, In<T> /*first*/, Mode /*second*/) const {}
  void opencl(Opencl& /*device*/, In<T> /*first*/, Mode /*second*/) const {}
};

}  // namespace starla::core
