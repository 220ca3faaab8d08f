#include "codelets/batched/blocked.cuh"
#include "codelets/batched/substitution.hpp"

namespace starla::core::batched {

template <class T> Index Substitution<T>::scratch_bytes(const GpuProperties& /*gpu*/, Index count) const {
  return aligned_bytes<T>(count, order) + Scratch::bytes_for<int>(2 * count * order);
}

template <class T>
void Substitution<T>::cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<const int> pivots,
                           Stack<const T> b, Stack<T> x) const {
  const Substitution method = *this;
  const Stack<T> own = take_aligned<T>(scratch, a.count, order);
  const Stack<int> places = scratch.take<int>(a.count, {order, 2});
  copy(gpu, a, own);
  for_each_member(gpu, a.count, order, 0, [=] __device__(const GpuTeam& team, Index k, std::byte*) {
    method.prepare(team, verdicts[k], block_of(own.view(k)), pivots[k], pivots.shape.rows > 0, places[k].data);
  });
  const Slices slices = Slices::of<T>(gpu.properties(), order, columns);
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
