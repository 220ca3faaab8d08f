#include "codelets/batched/blocked.cuh"
#include "codelets/batched/substitution.hpp"

namespace starla::core::batched {

template <class T> static bool is_wide(const Substitution<T>& method) {
  return method.columns >= least_trsm_columns && method.order > warp_size;
}

template <class T> Index Substitution<T>::scratch_bytes(const GpuProperties& /*gpu*/, Index count) const {
  return aligned_bytes<T>(count, order, order) + Scratch::bytes_for<int>(2 * count * order) +
         (is_wide(*this) ? aligned_bytes<T>(count, order, columns) : 0);
}

template <class T>
void Substitution<T>::cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<const int> pivots,
                           Stack<const T> b, Stack<T> x) const {
  const Substitution method = *this;
  const Stack<T> own = take_aligned<T>(scratch, a.count, order, order);
  const Stack<int> places = scratch.take<int>(a.count, {order, 2});
  copy(gpu, a, own);
  for_each_member(gpu, a.count, order, 0, [=] __device__(const GpuTeam& team, Index k, std::byte*) {
    method.prepare(team, verdicts[k], block_of(own.view(k)), pivots[k], pivots.shape.rows > 0, places[k].data);
  });
  const Slices slices = Slices::of<T>(gpu.properties(), order, columns);
  if (is_wide(method)) {
    const Stack<T> sides = take_aligned<T>(scratch, a.count, order, columns);
    for (const bool is_solved : {false, true}) {
      for (int k = 0; is_solved && k < triangle_count; ++k) trsm(gpu, triangles[k], own, sides);
      for_each_member(gpu, a.count * slices.count, {slices.teams.size},
                      [=] __device__(const GpuTeam& team, Index number, std::byte*) {
                        const Index k = slices.member(number);
                        const int first = slices.first(number);
                        const Block<T> r =
                            block_of(sides.view(k)).col_range(first, min(slices.width, method.columns - first));
                        is_solved ? method.store_solution(team, verdicts[k], places[k].data, r, x[k].from({0, first}))
                                  : method.load_right_sides(team, places[k].data, b[k].from({0, first}), r);
                      });
    }
    return;
  }
  for_each_member(gpu, a.count * slices.count, slices.teams,
                  [=] __device__(const GpuTeam& team, Index number, std::byte* shared) {
                    const Index k = slices.member(number);
                    const Position corner{0, slices.first(number)};
                    method.solve(team, verdicts[k], block_of(own.view(k)), places[k].data, b[k].from(corner),
                                 x[k].from(corner), slices.memory<T>(number, shared, method.order, method.columns));
                  });
}

#define INSTANTIATE(T)                                                                                           \
  template Index Substitution<T>::scratch_bytes(const GpuProperties&, Index) const;                              \
  template void Substitution<T>::cuda(Gpu&, Scratch, Verdict*, Stack<const T>, Stack<const int>, Stack<const T>, \
                                      Stack<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
