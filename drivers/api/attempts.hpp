// The ways to a solution, an inverse and a determinant of a square dense matrix. They run inside a call. Not installed.
#pragma once

#include "drivers/api/driver.hpp"
#include "graphs/base/conditioning.hpp"
#include "graphs/factors/choice.hpp"
#include "starla/solve.hpp"

namespace starla::detail {

// These work in the place of A. Unless it proves to be positive definite, they give nothing and leave it as it was.
std::optional<Solution> try_cholesky_solve(const Matrix& a, const Matrix& b, const Destination& x, double jitter,
                                           const Options& options);
std::optional<MatrixResult> try_cholesky_inverse(Matrix& a, const Destination& x, double jitter,
                                                 const Options& options);
std::optional<LogDeterminant> try_cholesky_logdet(const Matrix& a, double jitter, const Options& options);

// These take any matrix, and keep it.
Solution general_solve(const Matrix& a, const Matrix& b, const Destination& x, core::DenseMethod method,
                       const Options& options);
MatrixResult general_inverse(const Matrix& a, const Destination& x, double jitter, const Options& options);
LogDeterminant general_logdet(const Matrix& a, core::DenseMethod method, const Options& options, bool allows_singular);

/// For what only an operator offers: sparse and tall matrices, iterations, and refinement with a Cholesky factor.
Solution solve_as_operator(Matrix a, const Matrix& b, const Destination& x, const SolveOptions& how,
                           const Options& options);
/// With `allows_singular`, the determinant of a singular operator is 0.
LogDeterminant operator_logdet(const Operator& a, const LogdetOptions& how, const Options& options,
                               bool allows_singular);
LogDeterminant zero_determinant(const core::Singular& evidence, Report report);

}  // namespace starla::detail
