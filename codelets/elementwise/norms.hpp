#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"
#include "codelets/base/square_sum.hpp"

namespace starla::core {

/// The Frobenius norm of some entries, and the largest of them. NaN counts as larger than infinity.
struct Norms {
  SquareSum squares;
  double largest = 0;  ///< the larger of an entry's real and imaginary magnitudes
  Position where;      ///< the first of equals, by columns

  template <class T> STARLA_HD void add(T entry, Position position) {
    squares.add(entry);
    consider(std::fabs(real(entry)), position);
    if constexpr (is_complex<T>) consider(std::fabs(imag(entry)), position);
  }
  STARLA_HD Norms& operator+=(const Norms& other) {
    squares += other.squares;
    consider(other.largest, other.where);
    return *this;
  }
  STARLA_HD void consider(double size, Position position) {
    if (size < largest || (std::isnan(largest) && !std::isnan(size))) return;
    const bool equal = size == largest || std::isnan(largest);
    if (equal && (position.col > where.col || (position.col == where.col && position.row > where.row))) return;
    largest = size;
    where = position;
  }
};

/// Of a square matrix that may be Hermitian.
struct SymmetryNorms {
  Norms entries;
  Norms gaps;  ///< of (A − Aᴴ)/2, with the place on or below the diagonal
  double least_diagonal = std::numeric_limits<double>::infinity();  ///< in magnitude

  STARLA_HD SymmetryNorms& operator+=(const SymmetryNorms& other) {
    entries += other.entries;
    gaps += other.gaps;
    least_diagonal = std::fmin(least_diagonal, other.least_diagonal);
    return *this;
  }
};

/// An entry of (A − Aᴴ)/2. Halving first keeps it finite.
template <class T> STARLA_HD T half_gap(T entry, T mirrored) {
  return entry * Real<T>(0.5) - conj(mirrored) * Real<T>(0.5);
}

/// Adds the block at `origin` to `sum`, or with `is_transposed` the block whose transpose lies there.
template <class T> void add_norms(Cpu, In<T> a, Position origin, Norms& sum, bool is_transposed = false);

/// Adds a block on or below the diagonal and its mirror image, which `mirror` holds transposed. It uses `mirror` up.
template <class T> void add_symmetry_norms(Cpu, In<T> a, View<T> mirror, Position origin, SymmetryNorms& sum);

/// The norms of a tile.
template <class T> struct Lange {
  Position origin;

  static constexpr auto name = "survey";
  static Cost cost(Shape a, Shape) { return arithmetic_cost<double>(4 * volume(a.rows, a.cols), 2); }
  void cpu(In<T> a, Out<Norms> norms) const { add_norms<T>(Cpu{}, a, origin, norms(0) = {}); }
  void cuda(Gpu& gpu, In<T> a, Out<Norms> norms) const;
};

}  // namespace starla::core
