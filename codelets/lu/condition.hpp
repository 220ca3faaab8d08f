// What the estimate of a condition number, and the search for a lost pivot, need beside solves.
#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// x := x/|x| for each entry, with 1 for a zero.
template <class T> struct Phases {
  static constexpr auto name = "phases";
  static Cost cost(Shape) { return {}; }
  void cpu(InOut<T> x) const { for_each_entry(Cpu{}, x.shape(), *this, View<T>(x)); }
  void cuda(Gpu& gpu, InOut<T> x) const;

  STARLA_HD void operator()(Index i, Index j, View<T> x) const {
    const Real<T> size = std::hypot(real(x(i, j)), imag(x(i, j)));
    x(i, j) = size == 0 ? T(1) : x(i, j) / size;
  }
};

/// Adds to the diagonal of |L|·|U| the share of two mirrored tiles of the packed factors, but for the pivots.
template <class T> struct PivotTerms {
  bool is_diagonal, starts;

  static constexpr auto name = "pivot_terms";
  static Cost cost(Shape l, Shape, Shape) { return arithmetic_cost<T>(volume(l.rows, l.cols)); }
  void cpu(In<T> l, In<T> u, InOut<T> sums) const { reduce_rows<double>(Cpu{}, l.shape(), *this, l, u, sums); }
  void cuda(Gpu& gpu, In<T> l, In<T> u, InOut<T> sums) const;

  STARLA_HD void add(double& sum, Index i, Index j, In<T> l, In<T> u, View<T> /*sums*/) const {
    if (!is_diagonal || j < i) sum += abs1(l(i, j)) * abs1(u(j, i));
  }
  STARLA_HD void finish(double sum, Index i, In<T> /*l*/, In<T> /*u*/, View<T> sums) const {
    sums(i) = convert<T>(sum + (starts ? 0 : real(sums(i))));
  }
};

}  // namespace starla::core
