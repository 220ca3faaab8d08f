#include "codelets/elementwise/norms.hpp"

namespace starla::core {
namespace {

struct PlainSums {
  double squares = 0, largest = 0;
};

template <class R> STARLA_VECTORISED PlainSums plain_sums(const R* parts, Index count) {
  double squares = 0;
  double largest = 0;
#pragma omp simd reduction(+ : squares) reduction(max : largest)
  for (Index k = 0; k < count; ++k) {
    const double size = std::fabs(widen(parts[k]));
    squares += size * size;
    largest = size > largest ? size : largest;
  }
  return {squares, largest};
}

}  // namespace

// A column of ordinary numbers needs neither scaled sums nor a place for each entry, and so vectorises.
template <class T> void add_norms(Cpu /*cpu*/, In<T> a, Position origin, Norms& sum, bool is_transposed) {
  using Component = std::conditional_t<is_complex<T>, Real<T>, T>;
  constexpr Index components = is_complex<T> ? 2 : 1;
  for (Index j = 0; j < a.cols; ++j) {
    const auto place = [&](Index i) {
      const Position at = origin + Position{i, j};
      return is_transposed ? at.transposed() : at;
    };
    const auto* const parts = reinterpret_cast<const Component*>(&a(0, j));
    const auto [squares, largest] = plain_sums(parts, components * a.rows);
    if (std::isnan(squares) || (largest > 0 && !SquareSum::is_medium(largest))) {
      for (Index i = 0; i < a.rows; ++i) sum.add(widen(a(i, j)), place(i));
      continue;
    }
    sum.squares.medium += squares;
    if (largest == 0 || !(largest >= sum.largest)) continue;
    Index k = 0;
    while (std::fabs(widen(parts[k])) != largest) ++k;
    sum.consider(largest, place(k / components));
  }
}

template <class T> void add_symmetry_norms(Cpu cpu, In<T> a, View<T> mirror, Position origin, SymmetryNorms& sum) {
  const bool is_diagonal = origin.row == origin.col;
  add_norms<T>(cpu, a, origin, sum.entries);
  for (Index k = 0; is_diagonal && k < a.rows; ++k) sum.least_diagonal = std::fmin(sum.least_diagonal, abs1(a(k, k)));
  if (!is_diagonal) add_norms<T>(cpu, mirror, origin, sum.entries, true);
  for_each_entry(cpu, a.shape(), [&](Index i, Index j) { mirror(i, j) = half_gap(a(i, j), mirror(i, j)); });
  Norms gaps;
  add_norms<T>(cpu, mirror, origin, gaps);
  sum.gaps += gaps;
  if (!is_diagonal) sum.gaps.squares += gaps.squares;
}

#define INSTANTIATE(T) template void add_norms<T>(Cpu, In<T>, Position, Norms&, bool);
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)
#define INSTANTIATE_SYMMETRY(T) template void add_symmetry_norms<T>(Cpu, In<T>, View<T>, Position, SymmetryNorms&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE_SYMMETRY)

}  // namespace starla::core
