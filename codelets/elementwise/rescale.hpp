#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// BF16 is worked on as FP16, in the same memory: once scaled it needs no range, and gains three bits.
template <class T> using Working = std::conditional_t<std::is_same_v<T, BFloat16>, Half, T>;

/// A := 2^exponent·A, left as the bits of its working type.
template <class T> struct Rescale {
  explicit Rescale(int exponent) : factors{std::ldexp(1.0, exponent / 2), std::ldexp(1.0, exponent - exponent / 2)} {}

  double factors[2];  ///< their product may be out of range

  static constexpr auto name = "rescale";
  static Cost cost(Shape a) { return arithmetic_cost<double>(10 * volume(a.rows, a.cols)); }
  void cpu(InOut<T> a) const { for_each_entry(Cpu{}, a.shape(), *this, a); }
  void cuda(Gpu& gpu, InOut<T> a) const;

  STARLA_HD void operator()(Index i, Index j, View<T> a) const {
    a(i, j) = bits_as<T>(convert<Working<T>>(widen(a(i, j)) * factors[0] * factors[1]));
  }
};

}  // namespace starla::core
