#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"
#include "codelets/batched/team.hpp"

namespace starla::core::batched {

/// X := B, solved with one or two triangles of each member in turn, as LAPACK's trtrs, potrs and getrs do. With pivots,
/// which count from 0, the rows are interchanged first, or last if the triangles are adjoint. A member fails if a
/// diagonal or a pivot is not valid, and is hard if X is not finite.
template <class T> struct Substitution {
  int order, columns;
  Triangle triangles[2];
  int triangle_count;

  static constexpr auto name = "substitution";
  Cost cost() const { return arithmetic_cost<T>(volume(order, order, Index{triangle_count} * columns + 2) / 2); }
  Index scratch_bytes(const GpuProperties& gpu, Index count) const;
  void cpu(Verdict* verdicts, Stack<const T> a, Stack<const int> pivots, Stack<const T> b, Stack<T> x) const;
  void cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<const int> pivots, Stack<const T> b,
            Stack<T> x) const;

  /// Gives the verdict on the factor, and where each row goes. `places` has room for two numbers for each row.
  template <class Team>
  STARLA_TEAM void prepare(const Team& team, Verdict& verdict, Block<T> a, Strided<const int> pivots, bool has_pivots,
                           int* places) const {
    const bool divides = triangles[0].diag == Diag::non_unit || triangles[triangle_count - 1].diag == Diag::non_unit;
    int* const valid = places + order;
    const auto fault = team.template reduce<First>(order, [&](First& first, int k) {
      const int pivot = has_pivots ? pivots(k) : k;
      valid[k] = pivot >= 0 && pivot < order ? pivot : k;
      first.add(k, valid[k] != pivot || (divides && !(abs1(a(k, k)) > 0 && is_finite(a(k, k)))));
    });
    team.once([&] { verdict = {fault.number() > 0 ? Verdict::failed : Verdict::stands, fault.number()}; });
    has_pivots ? team.find_places(order, valid, places) : team.for_each(order, [&](int i) { places[i] = i; });
  }

  /// For as many columns as `r` has.
  template <class Team>
  STARLA_TEAM void solve(const Team& team, Verdict& verdict, Block<T> a, const int* places, Strided<const T> b,
                         Strided<T> x, Block<T> r) const {
    load_right_sides(team, places, b, r);
    for (int k = 0; k < triangle_count; ++k) team.trsm(k == 0 ? triangles[0] : triangles[1], a, r);
    store_solution(team, verdict, places, r, x);
  }

  template <class Team>
  STARLA_TEAM void load_right_sides(const Team& team, const int* places, Strided<const T> b, Block<T> r) const {
    const bool permutes_first = triangles[0].op == Op::none;
    team.for_each(order, r.cols, b.is_by_rows(), [&](int i, int j) { r(permutes_first ? places[i] : i, j) = b(i, j); });
  }

  template <class Team>
  STARLA_TEAM void store_solution(const Team& team, Verdict& verdict, const int* places, Block<T> r,
                                  Strided<T> x) const {
    const bool permutes_first = triangles[0].op == Op::none;
    const bool is_faulty = team.any_of(order, r.cols, x.is_by_rows(), [&](int i, int j) {
      return !is_finite(x(i, j) = r(permutes_first ? i : places[i], j));
    });
    if (is_faulty) team.once([&] { verdict.kind = verdict.kind == Verdict::failed ? Verdict::failed : Verdict::hard; });
  }
};

}  // namespace starla::core::batched
