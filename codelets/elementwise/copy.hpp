#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// to := op(part of from), rounded to To.
template <class From, class To = From> struct Copy {
  Transfer how = {};

  static constexpr auto name = "copy";
  static Cost cost(Shape, Shape) { return {}; }
  void cpu(In<From> from, Out<To> to) const { copy<From, To>(Cpu{}, from, to, how); }
  void cuda(Gpu& gpu, In<From> from, Out<To> to) const { copy<From, To>(gpu, from, to, how); }
  void opencl(Opencl& device, In<From> from, Out<To> to) const { copy<From, To>(device, from, to, how); }
};

}  // namespace starla::core
