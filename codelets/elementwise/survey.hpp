#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"
#include "codelets/base/square_sum.hpp"

namespace starla::core {

/// The norm of some entries, and the worst of them. NaN is worse than infinity.
struct Findings {
  SquareSum squares;
  double worst = 0;  ///< the larger of an entry's real and imaginary magnitudes
  Position where;    ///< the first of equals, by columns

  template <class T> STARLA_HD void add(T entry, Position position) {
    squares.add(entry);
    consider(std::fabs(real(entry)), position);
    if constexpr (is_complex<T>) consider(std::fabs(imag(entry)), position);
  }
  STARLA_HD Findings& operator+=(const Findings& other) {
    squares += other.squares;
    consider(other.worst, other.where);
    return *this;
  }
  STARLA_HD void consider(double size, Position position) {
    if (size < worst || (std::isnan(worst) && !std::isnan(size))) return;
    const bool equal = size == worst || std::isnan(worst);
    if (equal && (position.col > where.col || (position.col == where.col && position.row > where.row))) return;
    worst = size;
    where = position;
  }
};

/// Of a square matrix that may be Hermitian.
struct Inspection {
  Findings entries;
  Findings gaps;  ///< of (A − Aᴴ)/2, with the place on or below the diagonal

  STARLA_HD Inspection& operator+=(const Inspection& other) {
    entries += other.entries;
    gaps += other.gaps;
    return *this;
  }
};

/// An entry of (A − Aᴴ)/2. Halving first keeps it finite.
template <class T> STARLA_HD T half_gap(T entry, T mirrored) {
  return entry * Real<T>(0.5) - conj(mirrored) * Real<T>(0.5);
}

/// Adds the block at `origin` to `sum`, or with `is_transposed` the block whose transpose lies there.
template <class T> void survey(Cpu, In<T> a, Position origin, Findings& sum, bool is_transposed = false);

/// Adds a block on or below the diagonal and its mirror image, which `mirror` holds transposed. It uses `mirror` up.
template <class T> void inspect(Cpu, In<T> a, View<T> mirror, Position origin, Inspection& sum);

/// Surveys the entries of a tile.
template <class T> struct Survey {
  Position origin;

  static constexpr auto name = "survey";
  static Cost cost(Shape a, Shape) { return arithmetic_cost<double>(4 * volume(a.rows, a.cols), 2); }
  void cpu(In<T> a, Out<Findings> findings) const { survey<T>(Cpu{}, a, origin, findings(0) = {}); }
  void cuda(Gpu& gpu, In<T> a, Out<Findings> findings) const;
};

}  // namespace starla::core
