#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// A += amount·I.
template <class T> struct Shift {
  double amount;

  static constexpr auto name = "shift";
  static Cost cost(Shape) { return {}; }
  void cpu(InOut<T> a) const { for_each_entry(Cpu{}, {a.rows, 1}, *this, a); }
  void cuda(Gpu& gpu, InOut<T> a) const;

  STARLA_HD void operator()(Index i, Index, View<T> a) const { a(i, i) = convert<T>(widen(a(i, i)) + amount); }
};

}  // namespace starla::core
