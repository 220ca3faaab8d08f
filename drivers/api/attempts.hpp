// The quick ways with a square dense matrix, each in one graph. They run inside a call. One that gives nothing has left
// its operands as they were, for a more careful way. Not installed.
#pragma once

#include "drivers/api/job.hpp"
#include "graphs/base/conditioning.hpp"
#include "starla/solve.hpp"

namespace starla::detail {

// These need a matrix that proves to be positive definite.
std::optional<Solution> try_cholesky_solve(const Matrix& a, const Matrix& b, const Destination& x, double jitter,
                                           const Options& options);
std::optional<MatrixResult> try_cholesky_inverse(Matrix& a, const Destination& x, double jitter,
                                                 const Options& options);
std::optional<LogDeterminant> try_cholesky_logdet(const Matrix& a, double jitter, const Options& options);

// These need one that is far from singular, and on which partial pivoting is stable.
std::optional<Solution> try_lu_solve(const Matrix& a, const Matrix& b, const Destination& x, const Options& options);
std::optional<MatrixResult> try_lu_inverse(const Matrix& a, const Destination& x, const Options& options);
std::optional<LogDeterminant> try_lu_logdet(const Matrix& a, const Options& options);

/// The careful way to a determinant. With `allows_singular`, that of a singular operator is 0.
LogDeterminant operator_logdet(const Operator& a, const LogdetOptions& how, const Options& options,
                               bool allows_singular);
LogDeterminant zero_determinant(const core::Singular& evidence, Report report);

}  // namespace starla::detail
