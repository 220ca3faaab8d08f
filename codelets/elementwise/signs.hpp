#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"
#include "codelets/base/random.hpp"

namespace starla::core {

/// Fills a tile with random signs: those of an endless matrix for the seed. One draw serves 32 rows.
template <class T> struct Signs {
  std::uint64_t seed;
  Position origin;

  static constexpr auto name = "signs";
  static Cost cost(Shape a) { return arithmetic_cost<double>(10 * volume(a.rows, a.cols)); }
  void cpu(Out<T> a) const {
    std::uint32_t bits = 0;
    for_each_entry(Cpu{}, a.shape(), [&](Index i, Index j) {
      if (i == 0 || (origin.row + i) % 32 == 0) bits = draw(i, j);
      a(i, j) = sign(bits, i);
    });
  }
  void cuda(Gpu& gpu, Out<T> a) const;

  STARLA_HD void operator()(Index i, Index j, View<T> a) const { a(i, j) = sign(draw(i, j), i); }
  STARLA_HD std::uint32_t draw(Index i, Index j) const {
    return random_bits(seed, 3, (origin.row + i) >> 5, origin.col + j).words[0];
  }
  STARLA_HD T sign(std::uint32_t bits, Index i) const {
    return T(static_cast<float>(bits >> ((origin.row + i) & 31) & 1) * 2 - 1);
  }
};

}  // namespace starla::core
