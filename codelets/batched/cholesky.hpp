#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"
#include "codelets/batched/team.hpp"

namespace starla::core::batched {

/// L := the Cholesky factor of the lower triangle of each member, with zeros above the diagonal. A member fails at its
/// first pivot that is not positive and finite, which also finds every entry that is not finite.
template <class T> struct Cholesky {
  int order;
  /// A member is nearly singular if its smallest eigenvalue is no larger, once it is scaled to a unit diagonal.
  double lost_eigenvalue;
  bool is_lone = false;  ///< one member has the whole GPU

  static constexpr auto name = "cholesky";
  Cost cost() const { return arithmetic_cost<T>(volume(order, order, order + 12) / 6); }
  Index scratch_bytes(const GpuProperties& gpu, Index count) const;
  void cpu(Verdict* verdicts, Stack<const T> a, Stack<T> l) const;
  void cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<T> l) const;

  /// All of the work on one member, in a team's memory with a column more than it has.
  template <class Team>
  STARLA_TEAM void factor(const Team& team, Verdict& verdict, Strided<const T> a, Strided<T> l, Block<T> memory) const {
    const Block<T> own = memory.col_range(0, order);
    load(team, a, own, true);
    team.potrf(own);
    store(team, own, l, true);
    judge(team, verdict, a, own, memory.col_range(order, 1));
  }

  template <class Team>
  STARLA_TEAM void judge(const Team& team, Verdict& verdict, Strided<const T> a, Block<T> l, Block<T> x) const {
    judge(team, verdict, a, l, [&] { return smallest_eigenvalue(team, a, l, x); });
  }

  /// It calls estimate() only where the pivots leave the smallest eigenvalue in doubt.
  template <class Team, class F>
  STARLA_TEAM void judge(const Team& team, Verdict& verdict, Strided<const T> a, Block<T> l, F estimate) const {
    struct Pivots {
      First failure;
      Factors<double> determinant;
      STARLA_TEAM void operator+=(Pivots other) { failure += other.failure, determinant += other.determinant; }
    };
    const auto pivots = team.template reduce<Pivots>(order, [&](Pivots& sum, int k) {
      sum.failure.add(k, !(real(l(k, k)) > 0 && is_finite(l(k, k)) && is_finite(a(k, k))));
      sum.determinant += {abs_squared(l(k, k)) / real(a(k, k))};
    });
    Verdict found{Verdict::failed, pivots.failure.number()};
    if (found.pivot == 0) {
      // The other eigenvalues sum to under the order, so their product is under e.
      const bool is_safe = pivots.determinant.value > 3 * lost_eigenvalue;
      found.kind = is_safe || estimate() > lost_eigenvalue ? Verdict::stands : Verdict::nearly_singular;
    }
    team.once([&] { verdict = found; });
  }

  /// An estimate for A scaled to a unit diagonal, from one step of inverse iteration.
  template <class Team>
  STARLA_TEAM double smallest_eigenvalue(const Team& team, Strided<const T> a, Block<T> l, Block<T> x) const {
    team.for_each(order, [&](int i) { x(i) = start_of_iteration(a, i); });
    team.trsm({}, l, x);
    const double halfway = squares(team, x);
    team.trsm({.op = Op::adjoint}, l, x);
    return halfway / scaled_squares(team, a, x);
  }

  STARLA_TEAM static T start_of_iteration(Strided<const T> a, int i) {
    return probe_entry<Real<T>>(i) * std::sqrt(real(a(i, i)));
  }
  template <class Team> STARLA_TEAM double squares(const Team& team, Block<T> x) const {
    return team.template reduce<double>(order, [&](double& sum, int i) { sum += abs_squared(widen(x(i))); });
  }
  template <class Team> STARLA_TEAM double scaled_squares(const Team& team, Strided<const T> a, Block<T> x) const {
    return team.template reduce<double>(
        order, [&](double& sum, int i) { sum += abs_squared(widen(x(i) * std::sqrt(real(a(i, i))))); });
  }
};

}  // namespace starla::core::batched
