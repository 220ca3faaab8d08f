// A team is the group of threads that works on one member of a stack: a CPU worker by itself, or on a GPU some lanes of
// a warp or a whole block. CpuTeam and GpuTeam have the same operations, so each routine is written once for both.
// All threads of a team call an operation together, and afterwards each of them sees what it has written.
#pragma once

#include <limits>

#include "codelets/batched/stack.hpp"

// Marks a function that a team runs.
#ifdef __CUDACC__
#define STARLA_TEAM __device__
#else
#define STARLA_TEAM
#endif

namespace starla::core::batched {

/// A member in a team's own memory, by columns. It is a View with 32-bit indices, on which a GPU is much faster.
template <class T> struct Block {
  T* data;
  int rows, cols, ld;

  STARLA_HD T& operator()(int i, int j = 0) const { return data[i + j * ld]; }
  STARLA_HD Block block(int i, int j, int height, int width) const { return {&(*this)(i, j), height, width, ld}; }
  STARLA_HD Block col_range(int first, int count) const { return block(0, first, rows, count); }
  View<T> view() const { return {data, rows, cols, ld}; }
};

template <class T> STARLA_HD Block<T> block_of(View<T> a) {
  return {a.data, static_cast<int>(a.rows), static_cast<int>(a.cols), static_cast<int>(a.ld)};
}

/// Cuts a team's memory into arrays.
class Carver {
 public:
  STARLA_HD explicit Carver(std::byte* memory) : free_(memory) {}

  template <class T> static int bytes_for(Index entries) { return static_cast<int>(round_up(entries * sizeof(T), 16)); }

  /// Arrays must come in the order of their alignment, the strictest first.
  template <class T> STARLA_HD T* take(int count) {
    return reinterpret_cast<T*>(std::exchange(free_, free_ + count * static_cast<int>(sizeof(T))));
  }
  template <class T> STARLA_HD Block<T> take(int rows, int cols, int ld) {
    return {take<T>(ld * cols), rows, cols, ld};
  }

 private:
  std::byte* free_;
};

/// The larger of two magnitudes, which may ignore a NaN. On a GPU it must not depend on their order, since all threads
/// of a team have to reach the same result.
template <class R> STARLA_HD R larger(R a, R b) {
#ifdef __CUDA_ARCH__
  return std::fmax(a, b);
#else
  return b > a ? b : a;
#endif
}

template <class R> STARLA_HD R smaller(R a, R b) { return -larger(-a, -b); }

// These are joined by +=, like sums.

template <class R> struct Largest {
  R value = 0;
  STARLA_HD void operator+=(Largest other) { value = larger(value, other.value); }
};

template <class R> struct Factors {
  R value = 1;
  STARLA_HD void operator+=(Factors other) { value *= other.value; }
};

/// The least and the largest of the sizes that are not zero.
template <class R> struct Spread {
  R least = std::numeric_limits<R>::infinity(), largest = 0;

  STARLA_HD void add(R size) { *this += {size > 0 ? size : least, size}; }
  STARLA_HD void operator+=(Spread other) { *this = {smaller(least, other.least), larger(largest, other.largest)}; }
  STARLA_HD bool exceeds(R ratio) const { return largest > ratio * least; }
};

/// The first index at which something holds.
struct First {
  static constexpr int none = std::numeric_limits<int>::max();
  int index = none;

  STARLA_HD void add(int candidate, bool holds) { *this += {holds ? candidate : index}; }
  STARLA_HD void operator+=(First other) { index = other.index < index ? other.index : index; }
  /// As LAPACK's `info`, from 1, or 0 for none.
  STARLA_HD int number() const { return index == none ? 0 : index + 1; }
};

/// The power of two that brings a magnitude into [1, 2), as far as the range allows, or 1 for 0.
template <class R> STARLA_HD R scale_for(R size) {
  using Bits = std::conditional_t<sizeof(R) == 8, std::int64_t, std::int32_t>;
  constexpr int digits = std::numeric_limits<R>::digits - 1, bias = std::numeric_limits<R>::max_exponent - 1;
  const Bits exponent = 2 * bias - (bits_as<Bits>(size) >> digits);
  return size > 0 ? bits_as<R>((exponent < 1 ? 1 : exponent) << digits) : 1;
}

/// As reciprocal(), with a single division.
template <class T> STARLA_HD T inverse_of(T x) {
  if constexpr (is_complex<T>) {
    const Real<T> scale = scale_for(abs1(x));
    return conj(x * scale) * (scale / abs_squared(x * scale));
  } else {
    return 1 / x;
  }
}

/// x/pivot, where `inverse` is that of the pivot. A real quotient is exact wherever it can be.
template <class T> STARLA_HD T divided(T x, T pivot, T inverse) {
  if constexpr (is_complex<T>)
    return x * inverse;
  else
    return x / pivot;
}

/// sum + a·b, in an order that compiles to fused operations alone.
template <class T> STARLA_HD T multiply_add(T a, T b, T sum) {
  if constexpr (is_complex<T>)
    return {sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
  else
    return sum + a * b;
}

/// Entry i of a fixed vector that looks random, in (−1, 1). It starts the estimates of the condition number.
template <class R> STARLA_HD R probe_entry(int i) {
  std::uint32_t bits = (static_cast<std::uint32_t>(i) + 1) * 0x9e3779b1U;
  bits = (bits ^ bits >> 15) * 0x85ebca6bU;
  return static_cast<R>(static_cast<std::int32_t>(bits ^ bits >> 13)) * R(0x1p-31);
}

/// to := from, or with `is_lower` its lower triangle and zeros.
template <class Team, class T>
STARLA_TEAM void load(const Team& team, Strided<const T> from, Block<T> to, bool is_lower = false) {
  team.assign(to, from.is_by_rows(), [&](int i, int j) { return is_lower && i < j ? T(0) : from(i, j); });
}

template <class Team, class T>
STARLA_TEAM void store(const Team& team, Block<T> from, Strided<T> to, bool is_lower = false) {
  team.for_each(from.rows, from.cols, to.is_by_rows(),
                [&](int i, int j) { to(i, j) = is_lower && i < j ? T(0) : from(i, j); });
}

}  // namespace starla::core::batched
