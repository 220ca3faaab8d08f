// A complex column is a real one of twice the length. On it, a complex reflector with a real τ acts as two real ones,
// with the vectors v and i·v. So one real kernel serves all types.
#include "codelets/band/apply_recorded.hpp"

#include <algorithm>
#include <vector>

#include "codelets/band/chase.hpp"

namespace starla::core {
namespace {

/// Real reflectors of one hop of neighbouring sweeps. Their products with a slab fill three quarters of the registers.
template <class R> struct ReflectorGroup {
  static constexpr int size = 6;

  Index first_row, rows;
  R tau[size];
  R overlaps[size][size];  ///< vₖᵀ·vⱼ, for k < j
  R v[size][2 * Chase<R>::widest + size];

  /// Takes hop `hop` of the sweeps from `sweep` on. The rows count from the bundle's first sweep.
  template <class T> void read(ChaseBlocks blocks, In<T> record, Index sweep, Index hop) {
    constexpr int parts = is_complex<T> ? 2 : 1;
    const Index top = sweep + 1 + hop * blocks.width;
    const Index below = blocks.order - blocks.first_sweep - top;
    first_row = parts * top;
    rows = parts * std::clamp<Index>(below, 0, blocks.width + size / parts - 1);
    for (int k = 0; k < size; ++k) {
      const Index shift = k / parts;
      const Index length = sweep + shift < blocks.sweeps ? std::min(blocks.width, below - shift) : 0;
      const T* const given = length > 0 ? &record(hop * blocks.width, sweep + shift) : nullptr;
      tau[k] = length > 0 ? real(given[0]) : 0;
      std::fill_n(v[k], rows, R(0));
      R* const own = v[k] + parts * shift;
      for (Index i = 1; i < length; ++i) {
        own[parts * i] = k % parts == 0 ? real(given[i]) : -imag(given[i]);
        if constexpr (parts == 2) own[2 * i + 1] = k % parts == 0 ? imag(given[i]) : real(given[i]);
      }
      if (length > 0) own[k % parts] = 1;
      for (int j = 0; j < k; ++j) {
        R sum = 0;
#pragma omp simd reduction(+ : sum)
        for (Index i = 0; i < rows; ++i) sum += v[j][i] * v[k][i];
        overlaps[j][k] = sum;
      }
    }
  }

  /// Applies the last reflector first. Each row of the slab is `count` vectors.
  template <int bytes, int count> void apply(R* slab) const {
    using Lanes [[gnu::vector_size(bytes), gnu::aligned(sizeof(R)), gnu::may_alias]] = R;
    Lanes* const x = reinterpret_cast<Lanes*>(slab) + first_row * count;
    const Index height = rows;
    Lanes w[size * count] = {};
    for (Index i = 0; i < height; ++i) {
      Lanes row[count];
#pragma GCC unroll 4
      for (int c = 0; c < count; ++c) row[c] = x[i * count + c];
#pragma GCC unroll 24
      for (int e = 0; e < size * count; ++e) w[e] += row[e % count] * v[e / count][i];
    }
#pragma GCC unroll 24
    for (int e = size * count - 1; e >= 0; --e) {
#pragma GCC unroll 6
      for (int j = e / count + 1; j < size; ++j) w[e] -= w[j * count + e % count] * overlaps[e / count][j];
      w[e] *= tau[e / count];
    }
    for (Index i = 0; i < height; ++i) {
      Lanes row[count];
#pragma GCC unroll 4
      for (int c = 0; c < count; ++c) row[c] = x[i * count + c];
#pragma GCC unroll 24
      for (int e = 0; e < size * count; ++e) row[e % count] -= w[e] * v[e / count][i];
#pragma GCC unroll 4
      for (int c = 0; c < count; ++c) x[i * count + c] = row[c];
    }
  }
};

/// Calls f(entry of X, its place in the slabs), for a few rows at a time, so that both sides stay in the cache.
template <Index lanes, class R, class F> void for_each_place(View<R> x, R* slabs, const F& f) {
  constexpr Index run = 16;
  for (Index left = 0; left < x.cols; left += lanes) {
    for (Index top = 0; top < x.rows; top += run) {
      for (Index j = left; j < std::min(left + lanes, x.cols); ++j) {
        for (Index i = top; i < std::min(top + run, x.rows); ++i)
          f(x(i, j), slabs[left * x.rows + i * lanes + j - left]);
      }
    }
  }
}

// Hop h of a group follows hop h of the next group, and its own hop h − 1. So a window of rows moves down X, and
// within it the groups move up.
template <int bytes, int count, class T>
void apply_in_slabs(ChaseBlocks blocks, In<T> record, View<Real<T>> x, Real<T>* slabs) {
  using R = Real<T>;
  constexpr Index lanes = bytes * count / sizeof(R);
  constexpr Index step = ReflectorGroup<R>::size / (is_complex<T> ? 2 : 1);
  constexpr Index groups_in_window = 32;
  std::fill(slabs + x.cols / lanes * lanes * x.rows, slabs + round_up(x.cols, lanes) * x.rows, R(0));
  for_each_place<lanes>(x, slabs, [](R entry, R& place) { place = entry; });
  std::vector<ReflectorGroup<R>> groups(std::min(groups_in_window, ceil_div(blocks.sweeps, step)));
  for (Index end = ceil_div(blocks.sweeps, step); end > 0; end -= groups_in_window) {
    const Index taken = std::min(end, groups_in_window);
    for (Index hop = 0; hop < blocks.hops(); ++hop) {
      for (Index g = 0; g < taken; ++g) groups[g].read(blocks, record, (end - 1 - g) * step, hop);
      for (Index left = 0; left < x.cols; left += lanes) {
        for (Index g = 0; g < taken; ++g) {
          if (groups[g].rows > 0) groups[g].template apply<bytes, count>(slabs + left * x.rows);
        }
      }
    }
  }
  for_each_place<lanes>(x, slabs, [](R& entry, R place) { entry = place; });
}

#ifdef __x86_64__
template <class T, class... Operands>
[[gnu::flatten, gnu::target("avx512f,avx512vl,fma")]] void with_avx512(ChaseBlocks blocks, Operands... operands) {
  apply_in_slabs<64, 4, T>(blocks, operands...);
}
template <class T, class... Operands>
[[gnu::flatten, gnu::target("avx2,fma")]] void with_avx2(ChaseBlocks blocks, Operands... operands) {
  apply_in_slabs<32, 2, T>(blocks, operands...);
}
#endif

}  // namespace

template <class T> void ApplyRecorded<T>::cpu(In<T> record, InOut<T> x, Out<T> buffer) const {
  using R = Real<T>;
  constexpr Index parts = is_complex<T> ? 2 : 1;
  const View<R> live{reinterpret_cast<R*>(&x(blocks.first_sweep, 0)), parts * (blocks.order - blocks.first_sweep),
                     x.cols, parts * x.ld};
  R* const slabs = reinterpret_cast<R*>(buffer.data);
#ifdef __x86_64__
  if (takes_wide_slabs(x.cols) && __builtin_cpu_supports("avx512vl"))
    return with_avx512<T>(blocks, record, live, slabs);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return with_avx2<T>(blocks, record, live, slabs);
#endif
  apply_in_slabs<16, 2, T>(blocks, record, live, slabs);
}

#define INSTANTIATE(T) template void ApplyRecorded<T>::cpu(In<T>, InOut<T>, Out<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
