#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"
#include "codelets/batched/stack.hpp"

namespace starla::core::batched {

/// The bounds of the policy of solves, for the precision in which the members were given.
struct LuLimits {
  double epsilon;
  double even_ratio;      ///< rows whose largest entries lie within this ratio keep their scales
  double growth;          ///< of the entries of U
  double trusted_rcond;   ///< under it, other scales of the rows might be better
  double warning_rcond;   ///< under it, a member is nearly singular
  double backward_error;  ///< up to which a solution needs no refinement
  bool may_refuse;        ///< whether a lost pivot alone makes a member singular
};

/// What LAPACK's gesvx does, for each member: it equilibrates, factors, estimates the condition number, solves and
/// refines. Any of the results may be left out. Without B, X is the inverse. The pivots count from 0, and the
/// logarithms are those of the determinants' magnitudes. A singular member fails if X is wanted.
template <class T> struct Lu {
  int order;
  int columns;  ///< of X
  LuLimits limits;
  bool is_lone = false;  ///< one member has the whole GPU, and only X is wanted

  static constexpr auto name = "lu";
  Cost cost() const { return arithmetic_cost<T>(volume(order, order, order + 6 * Index{columns} + 24) / 3); }
  Index scratch_bytes(const GpuProperties& gpu, Index count) const;
  void cpu(Verdict* verdicts, Stack<const T> a, Stack<const T> b, Stack<T> x, Stack<T> factors, Stack<int> pivots,
           Stack<T> signs, Stack<double> logarithms) const;
  void cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<const T> b, Stack<T> x,
            Stack<T> factors, Stack<int> pivots, Stack<T> signs, Stack<double> logarithms) const;
};

}  // namespace starla::core::batched
