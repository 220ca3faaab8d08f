#pragma once

#include "codelets/support/cost.hpp"
#include "codelets/support/entrywise.hpp"
#include "codelets/support/square_sum.hpp"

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

/// Surveys the entries of a tile.
template <class T> struct Survey {
  Position origin;

  static constexpr auto name = "survey";
  static Cost cost(Shape a, Shape) { return arithmetic_cost<double>(20 * volume(a.rows, a.cols), 2); }
  void cpu(In<T> a, Out<Findings> findings) const {
    Findings sum;
    for_each_entry(Cpu{}, a.shape(), [&](Index i, Index j) { (*this)(sum, i, j, a); });
    findings(0) = sum;
  }
  void cuda(Gpu& gpu, In<T> a, Out<Findings> findings) const;

  STARLA_HD void operator()(Findings& sum, Index i, Index j, In<T> a) const {
    sum.add(widen(a(i, j)), {origin.row + i, origin.col + j});
  }
};

}  // namespace starla::core
