#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"
#include "codelets/batched/stack.hpp"

namespace starla::core::batched {

/// The ascending eigenvalues and the vectors of Hermitian members, which are read from their lower triangles. A member
/// is hard if it is graded. Tiny ones go to JacobiEigh at once.
template <class T> struct Eigh {
  Index order;
  double graded_range;  ///< how far the scale of a row may lie under the largest entry

  static constexpr auto name = "heevd";
  Cost cost() const { return arithmetic_cost<T>(8 * volume(order + 8, order + 8, order), order <= 12 ? 1 : 40); }
  Index scratch_bytes(const GpuProperties& gpu, Index count) const;
  void cpu(Verdict* verdicts, Stack<const T> a, Stack<Real<T>> values, Stack<T> vectors) const;
  void cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<Real<T>> values,
            Stack<T> vectors) const;

  /// Whether a row that is not zero makes a matrix graded. A diagonal entry can be small by chance, so the row's
  /// squares count too.
  STARLA_HD bool is_faint(double diagonal, double squares, double largest, double norm) const {
    return std::fmax(std::fabs(diagonal), squares / norm) < largest / graded_range;
  }
};

/// The same by Jacobi's method, which keeps the small eigenvalues of graded members.
template <class T> struct JacobiEigh {
  Index order;

  static constexpr auto name = "jacobi";
  Cost cost() const { return arithmetic_cost<Wide<T>>(200 * volume(order, order, order)); }
  Index scratch_bytes(const GpuProperties& gpu, Index count) const;
  void cpu(Verdict* verdicts, Stack<const T> a, Stack<Real<T>> values, Stack<T> vectors) const;
  void cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<Real<T>> values,
            Stack<T> vectors) const;
};

}  // namespace starla::core::batched
