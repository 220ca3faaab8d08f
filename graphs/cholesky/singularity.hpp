#pragma once

#include "codelets/base/square_sum.hpp"
#include "tasks/matrix.hpp"

namespace starla::core {

/// Whether a Hermitian A, scaled to a unit diagonal, is within rounding errors of a singular matrix. Positive pivots do
/// not rule that out. It takes one step of inverse iteration with the Cholesky factor.
template <class T> class SingularityTest {
 public:
  /// Before A is factored in place.
  SingularityTest(const Matrix<T>& a, std::uint64_t seed);
  /// Once the factorisation has been submitted.
  void start(const Matrix<T>& l);
  /// Once all tasks have ended.
  bool is_nearly_singular() const;

 private:
  std::vector<Tile<T>> iterate_;
  std::vector<Tile<SquareSum>> halfway_, at_end_;
};

constexpr auto nearly_singular = "rounding errors are as large as its smallest eigenvalue";

}  // namespace starla::core
