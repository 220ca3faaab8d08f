#pragma once

#include "codelets/backend/host_matrix.hpp"
#include "codelets/base/square_sum.hpp"
#include "graphs/base/conditioning.hpp"
#include "tasks/matrix.hpp"

namespace starla::core {

/// Estimates the smallest eigenvalue of a Hermitian A that is scaled to a unit diagonal, by one step of inverse
/// iteration with the Cholesky factor. That eigenvalue may be lost in rounding errors although all pivots are positive.
template <class T> class SingularityTest {
 public:
  /// The test must be made before A is factored in place.
  SingularityTest(const Matrix<T>& a, std::uint64_t seed);
  /// Submits the iteration, once the factorisation has been submitted.
  void start(const Matrix<T>& l);
  /// Returns the estimate, once all tasks have ended.
  double smallest_eigenvalue() const;
  /// Waits for the tasks, and returns the diagonal that A had.
  Numbers diagonal() const;

 private:
  std::vector<Tile<T>> iterate_;
  std::vector<Tile<SquareSum>> halfway_, at_end_;
};

/// An eigenvalue of a matrix with a unit diagonal that is no larger than this may be a rounding error.
template <class T> constexpr double lost_eigenvalue = 4 * epsilon<T>;

template <class T> bool is_lost_in_rounding(double smallest_eigenvalue) {
  return !(smallest_eigenvalue > lost_eigenvalue<T>);
}

/// Bounds from below the largest eigenvalue of A scaled to a unit diagonal, from the diagonal and the Frobenius norm of
/// A. The quotient is a Rayleigh quotient of the squares of the scaled entries, whose eigenvalues are no larger.
inline double largest_scaled_eigenvalue(const Numbers& diagonal, long double norm) {
  long double squares = 0;
  for (const Number& entry : diagonal) squares += static_cast<long double>(entry.real()) * entry.real();
  return std::max(1.0, static_cast<double>(norm * norm / squares));
}

constexpr auto nearly_singular = "rounding errors are as large as its smallest eigenvalue";

}  // namespace starla::core
