// Classical Gram-Schmidt, done twice, in three passes over the basis Q.
//
// A pass leaves "sums": a matrix whose rows add up to the transpose of [Qᴴw; wᴴw].
#pragma once

#include "codelets/base/device.hpp"
#include "codelets/base/view.hpp"

namespace starla::core {

/// The norm of what two projections leave of w, from its squared norms before and after the first and the
/// squared norm of the second's coefficients. It is 0 when only rounding errors are left.
template <class T> STARLA_HD double remaining_norm(double before, double between, double removed) {
  const double squared = between - removed;
  const bool is_noise = squared <= between / 4 || squared <= 16 * epsilon<T> * epsilon<T> * before;
  return is_noise ? 0 : std::sqrt(squared);
}

/// w −= Q·h for the h of the sums `earlier`, unless these have no rows. Then takes the sums of w.
template <class T> void project(Cpu, In<T> q, View<T> w, In<Wide<T>> earlier, View<Wide<T>> sums);
template <class T> void project(Gpu&, In<T> q, View<T> w, In<Wide<T>> earlier, View<Wide<T>> sums);

/// Subtracts the second projection and normalises w, which also becomes the last column of `basis`, or makes
/// it zero if nothing is left. `column` gets the coefficients of both projections, and then the norm.
template <class T>
void append(Cpu, View<T> basis, View<T> w, In<Wide<T>> first, In<Wide<T>> second, View<Wide<T>> column);
template <class T>
void append(Gpu&, View<T> basis, View<T> w, In<Wide<T>> first, In<Wide<T>> second, View<Wide<T>> column);

/// All three passes, where one worker has all rows.
template <class T> void orthonormalise(Cpu, View<T> basis, View<T> w, View<Wide<T>> column);
template <class T> void orthonormalise(Gpu&, View<T> basis, View<T> w, View<Wide<T>> column);

}  // namespace starla::core
