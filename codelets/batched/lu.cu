#include "codelets/batched/blocked.cuh"
#include "codelets/batched/gauss_jordan.hpp"
#include "codelets/batched/lone.hpp"

namespace starla::core::batched {
namespace {

template <class T> using GpuLu = LuMember<T, GpuTeam>;

/// Where one team holds a whole member in shared memory, beside a slice of X.
struct WholeLu {
  int width;
  Teams teams;

  template <class T> static std::optional<WholeLu> of(const GpuProperties& gpu, const Lu<T>& method) {
    const int n = method.order;
    if (n > largest_in_registers<T>) return std::nullopt;
    const auto teams_for = [&](int width) {
      return Teams::in_shared_memory(gpu, n, Carver::bytes_for<T>(padded(n) * (n + width)) + GpuLu<T>::vector_bytes(n));
    };
    const int warps = std::clamp(teams_for(1).size / warp_size, 1, 8);
    const int width = std::clamp(method.columns, 1, warps * register_columns);
    // One team would take very many right-hand sides in turn.
    if (teams_for(width).bytes > Teams::most_bytes(gpu) || method.columns > 4 * n + 64) return std::nullopt;
    return WholeLu{width, teams_for(width)};
  }
};

}  // namespace

template <class T> Index Lu<T>::scratch_bytes(const GpuProperties& gpu, Index count) const {
  if (WholeLu::of(gpu, *this)) return 0;
  if (is_lone && order > largest_in_registers<T>) return lone_lu_bytes<T>(order, columns);
  return aligned_bytes<T>(count, order, order + (columns >= least_trsm_columns ? columns : 0)) +
         Scratch::bytes_for<std::byte>(count * GpuLu<T>::vector_bytes(order)) + Scratch::bytes_for<T>(1);
}

template <class T>
void Lu<T>::cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<const T> b, Stack<T> x,
                 Stack<T> factors, Stack<int> pivots, Stack<T> signs, Stack<double> logarithms) const {
  const Lu method = *this;
  const LuOperands<T> all{verdicts, a, b, x, factors, pivots, signs, logarithms};
  const int n = order;
  if (const std::optional<WholeLu> whole = WholeLu::of(gpu.properties(), method)) {
    const int width = whole->width;
    const bool has_verdicts = try_gauss_jordan(gpu, method, all);
    return for_each_member(gpu, a.count, whole->teams, [=] __device__(const GpuTeam& team, Index k, std::byte* shared) {
      if (has_verdicts && verdicts[k].kind == Verdict::stands) return;
      Carver memory(shared);
      const Block<T> lu = memory.take<T>(n, n, padded(n)), slice = memory.take<T>(n, width, padded(n));
      GpuLu<T>(team, method, all, k, lu, memory).run(slice);
    });
  }
  if (is_lone && n > largest_in_registers<T>) return lone_lu(gpu, method, scratch, all);
  const Stack<T> lu = take_aligned<T>(scratch, a.count, n, n);
  const Stack<int> vectors = scratch.take<int>(a.count, {GpuLu<T>::vector_bytes(n) / Index{sizeof(int)}, 1});
  const auto member = [=] __device__(const GpuTeam& team, const Lu& own, const LuOperands<T>& operands, Index k) {
    return GpuLu<T>(team, own, operands, k, block_of(lu.view(k)),
                    Carver(reinterpret_cast<std::byte*>(vectors[k].data)));
  };
  copy(gpu, a, lu);
  for_each_member(gpu, a.count, n, 0, [=] __device__(const GpuTeam& team, Index k, std::byte*) {
    member(team, method, all, k).equilibrate();
  });
  getrf(gpu, lu, vectors);
  for_each_member(gpu, a.count, n, Carver::bytes_for<T>(n),
                  [=] __device__(const GpuTeam& team, Index k, std::byte* shared) {
                    member(team, method, all, k).judge(Carver(shared).take<T>(n, 1, n));
                  });
  if (columns == 0) return;
  const Slices slices = Slices::of<T>(gpu.properties(), n, columns);
  const bool is_wide = columns >= least_trsm_columns;
  const Stack<T> sides = take_aligned<T>(scratch, a.count, n, is_wide ? columns : 0);
  const auto slice_of = [=] __device__(Index number) {
    const int first = slices.first(number);
    return block_of(sides.view(slices.member(number))).col_range(first, min(slices.width, method.columns - first));
  };
  if (is_wide) {
    for_each_member(gpu, a.count * slices.count, {slices.teams.size},
                    [=] __device__(const GpuTeam& team, Index number, std::byte*) {
                      const Index k = slices.member(number);
                      if (verdicts[k].kind < Verdict::hard)
                        member(team, method, all, k).load_right_sides(slices.first(number), slice_of(number));
                    });
    trsm(gpu, {.diag = Diag::unit}, lu, sides);
    trsm(gpu, {Uplo::upper}, lu, sides);
  }
  for_each_member(gpu, a.count * slices.count, slices.teams,
                  [=] __device__(const GpuTeam& team, Index number, std::byte* shared) {
                    const Index k = slices.member(number);
                    // Another team may change the verdict meanwhile, so one thread reads it for all.
                    if (team.any_of(1, 1, false, [&](int, int) { return verdicts[k].kind >= Verdict::hard; })) return;
                    const Block<T> own = slices.memory<T>(number, shared, n, method.columns);
                    if (is_wide) team.assign(own, false, slice_of(number));
                    member(team, method, all, k).solve(slices.first(number), own, is_wide);
                  });
}

#define INSTANTIATE(T)                                                                                               \
  template Index Lu<T>::scratch_bytes(const GpuProperties&, Index) const;                                            \
  template void Lu<T>::cuda(Gpu&, Scratch, Verdict*, Stack<const T>, Stack<const T>, Stack<T>, Stack<T>, Stack<int>, \
                            Stack<T>, Stack<double>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
