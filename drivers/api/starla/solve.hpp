// Any nonsingular operator. A singular one is a numerical Error.
//
// `automatic` takes the rules of the operator's structure, then a direct method where that is affordable, and beyond
// that an iteration. Report::method names what was used, such as "kronecker+cholesky".
#pragma once

#include "starla/operator.hpp"

namespace starla {

enum class SolveMethod { automatic, cholesky, qr, cg, gmres };

struct SolveOptions {
  SolveMethod method = SolveMethod::automatic;
  /// Of `residual`. By default an iteration goes to 1e-8 in FP64 and 1e-4 in FP32, and a direct method as far as
  /// rounding allows.
  std::optional<double> tolerance = {};
  std::optional<std::int64_t> max_iterations = {};
};

struct Solution {
  Matrix x;
  double residual = 0;     ///< the largest ‖b − A·x‖/‖b‖ over the columns, computed from A
  bool converged = false;  ///< if not, the last warning says why
  std::int64_t iterations = 0;
  Report report;
};

/// A⁻¹·B, or least squares for a tall A.
Solution solve(const Operator& a, const Matrix& b, const SolveOptions& solve = {}, const Options& options = {});

enum class LogdetMethod { automatic, cholesky, qr, slq };

struct LogdetOptions {
  LogdetMethod method = LogdetMethod::automatic;
  std::optional<double> tolerance = {};  ///< of two standard errors over the larger of |value| and 1; by default 1e-2
  std::optional<std::int64_t> max_iterations = {};
};

struct LogDeterminant {
  double value = 0;                          ///< of the determinant's magnitude
  std::optional<std::complex<double>> sign;  ///< unknown for an estimate of an operator that is not positive definite
  double standard_error = 0;                 ///< 0 unless it is an estimate
  bool converged = false;                    ///< if not, the last warning says why
  Report report;
};

LogDeterminant logdet(const Operator& a, const LogdetOptions& logdet = {}, const Options& options = {});

}  // namespace starla
