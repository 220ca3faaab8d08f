// Hermitian positive definite matrices. Each function refuses a matrix that is not square, not finite,
// or has ‖A − Aᴴ‖ > 100ε‖A‖, and throws a numerical Error with the pivot if it is not positive definite.
// Solves also refuse one that is singular to working precision.
#pragma once

#include <memory>

#include "starla/inverse.hpp"

namespace starla {

/// A + jitter·I = L·Lᴴ, kept for any number of solves. The options hold for those too.
class Cholesky {
 public:
  explicit Cholesky(Matrix a, const Options& options = {}, double jitter = 0);
  Cholesky(Cholesky&& other) noexcept;
  Cholesky& operator=(Cholesky&& other) noexcept;
  ~Cholesky();

  const Report& report() const;
  double logdet() const;
  /// L, with zeros above the diagonal.
  const Matrix& lower() const;
  /// A⁻¹·B, in the place of B, which has the precision of A.
  MatrixResult solve(Matrix b) const;

 private:
  struct Data;
  const Data& data() const;

  std::unique_ptr<Data> data_;
};

/// L, with zeros above the diagonal.
Report cholesky_into(Matrix a, const ArrayView& lower, const Options& options = {}, double jitter = 0);

/// A⁻¹·B, as one graph with the factorisation.
MatrixResult cholesky_solve(Matrix a, Matrix b, const Options& options = {}, double jitter = 0);
Report cholesky_solve_into(Matrix a, Matrix b, const ArrayView& x, const Options& options = {}, double jitter = 0);

}  // namespace starla
