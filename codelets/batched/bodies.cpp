// The CPU bodies of the methods that a team runs.
#include "codelets/batched/cholesky.hpp"
#include "codelets/batched/cpu_team.hpp"
#include "codelets/batched/exponential.hpp"
#include "codelets/batched/lu_lanes.hpp"
#include "codelets/batched/substitution.hpp"

namespace starla::core::batched {
namespace {

/// So many right-hand sides at a time stay in the cache, and are enough for BLAS.
int slice_width(int columns) { return std::clamp(columns, 1, 256); }

template <class T> STARLA_VECTORISED void run_in_lanes(const Lu<T>& method, const LuOperands<T>& all, int* is_done) {
  LuLanes<T> lanes(method, all);
  for (Index k = 0; k < all.a.count; k += LuLanes<T>::lanes) std::ranges::copy(lanes.run(k), is_done + k);
}

}  // namespace

template <class T> void Cholesky<T>::cpu(Verdict* verdicts, Stack<const T> a, Stack<T> l) const {
  for_each_whole_member(a.count, Carver::bytes_for<T>(order * (order + 1)),
                        [&](CpuTeam team, Index k, std::byte* memory) {
                          factor(team, verdicts[k], a[k], l[k], Carver(memory).take<T>(order, order + 1, order));
                        });
}

template <class T>
void Lu<T>::cpu(Verdict* verdicts, Stack<const T> a, Stack<const T> b, Stack<T> x, Stack<T> factors, Stack<int> pivots,
                Stack<T> signs, Stack<double> logarithms) const {
  using Member = LuMember<T, CpuTeam>;
  const LuOperands<T> all{verdicts, a, b, x, factors, pivots, signs, logarithms};
  const int width = slice_width(columns);
  const Index bytes = Carver::bytes_for<T>(order * (order + width)) + Member::vector_bytes(order);
  std::vector<int> is_done(a.count + LuLanes<T>::lanes);
  if (LuLanes<T>::suits(*this, all)) run_in_lanes(*this, all, is_done.data());
  for_each_whole_member(a.count, bytes, [&](CpuTeam team, Index k, std::byte* start) {
    if (is_done[k] != 0) return;
    Carver memory(start);
    const Block<T> lu = memory.take<T>(order, order, order), slice = memory.take<T>(order, width, order);
    Member(team, *this, all, k, lu, memory).run(slice);
  });
}

template <class T>
void Substitution<T>::cpu(Verdict* verdicts, Stack<const T> a, Stack<const int> pivots, Stack<const T> b,
                          Stack<T> x) const {
  const int width = slice_width(columns);
  const Index bytes = Carver::bytes_for<T>(order * (order + width)) + Carver::bytes_for<int>(2 * order);
  for_each_whole_member(a.count, bytes, [&](CpuTeam team, Index k, std::byte* start) {
    Carver memory(start);
    const Block<T> own = memory.take<T>(order, order, order), slice = memory.take<T>(order, width, order);
    int* const places = memory.take<int>(2 * order);
    load(team, a[k], own);
    prepare(team, verdicts[k], own, pivots[k], pivots.shape.rows > 0, places);
    for (int first = 0; first < columns; first += width) {
      solve(team, verdicts[k], own, places, b[k].from({0, first}), x[k].from({0, first}),
            slice.col_range(0, std::min(width, columns - first)));
    }
  });
}

template <class T> void Exponential<T>::cpu(Verdict* verdicts, Stack<const T> a, Stack<T> x) const {
  const int columns = ExponentialMember<T>::columns(order);
  for_each_whole_member(a.count, Carver::bytes_for<T>(order * columns), [&](CpuTeam team, Index k, std::byte* memory) {
    ExponentialMember<T>(Carver(memory).take<T>(order, columns, order))
        .run(team, verdicts[k], most_squarings, a[k], x[k]);
  });
}

#define INSTANTIATE(T)                                                                                            \
  template void Cholesky<T>::cpu(Verdict*, Stack<const T>, Stack<T>) const;                                       \
  template void Lu<T>::cpu(Verdict*, Stack<const T>, Stack<const T>, Stack<T>, Stack<T>, Stack<int>, Stack<T>,    \
                           Stack<double>) const;                                                                  \
  template void Substitution<T>::cpu(Verdict*, Stack<const T>, Stack<const int>, Stack<const T>, Stack<T>) const; \
  template void Exponential<T>::cpu(Verdict*, Stack<const T>, Stack<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
