#pragma once

#include "codelets/backend/schur.hpp"
#include "graphs/operators/operator.hpp"

namespace starla::core {

enum class Which { largest_magnitude, smallest_magnitude, largest_real, smallest_real };

struct EigenGoal {
  Index count;  ///< from 1 to the order
  Which which;
  bool hermitian;
  double tolerance;
  Index max_restarts;
  std::uint64_t seed;
};

/// Best first. There is one more than was asked for where that completes a complex pair of a real operator.
template <class T> struct Eigenpairs {
  std::vector<Eigenvalue> values;
  std::vector<double> residuals;  ///< ‖A·x − λ·x‖, computed from A
  std::vector<double> bounds;     ///< what the tolerance allows them
  std::vector<double> errors;     ///< estimates for the values, where those may exceed the residuals
  /// Of norm 1. A pair of a real operator has the real and the imaginary part of its first vector.
  Vectors<T> vectors;
  Index products = 0, restarts = 0;
  Index filter_degree = 1;
  bool finished = false;     ///< false when the restarts ran out
  bool is_interior = false;  ///< the values may lie inside the spectrum, where a Krylov method can miss some

  double error_of(Index k) const { return errors.empty() ? residuals[k] : errors[k]; }
};

/// Vector k, of a set in which a complex pair of a real operator takes two columns. It waits.
template <class T> Numbers unpacked_vector(const Vectors<T>& vectors, const std::vector<Eigenvalue>& values, Index k) {
  const double side = is_complex<T> ? 0 : values[k].imag();
  if (side == 0) return download(vectors.columns(k, 1)).numbers();
  const HostMatrix<T> parts = download(vectors.columns(side > 0 ? k : k - 1, 2));
  Numbers x(parts.rows());
  for (Index i = 0; i < parts.rows(); ++i) x[i] = {real(parts(i, 0)), std::copysign(1, side) * real(parts(i, 1))};
  return x;
}

Score score_for(Which which);
/// Of magnitudes that are equal to a tenth of the tolerance, this prefers the value on the right. So rounding does not
/// decide between λ and −λ, and the Perron root of a periodic matrix comes first.
Score score_for(Which which, double tolerance);

/// A value near 0 cannot have a small relative residual, so rounding errors in an A of this norm set a floor.
template <class T> double residual_bound(const EigenGoal& goal, Eigenvalue value, double norm) {
  return std::max(goal.tolerance * std::abs(value), std::min(goal.tolerance, 100 * epsilon<T>) * norm);
}

/// `gain` is the operator's typical one. It waits for the result.
template <class T> Eigenpairs<T> eigenpairs(const Operator<T>& a, long double gain, const EigenGoal& goal);

}  // namespace starla::core
