// Traces and diagonals: exact where the operator's structure allows, and otherwise from its products with random
// probes.
#pragma once

#include "starla/operator.hpp"

namespace starla {

/// `exact` takes one product for each entry where no rule applies. `xtrace` and `xdiag` name one idea, and either
/// serves both jobs.
enum class Estimator { automatic, exact, hutchinson, hutch_plus_plus, xtrace, xdiag };

enum class Probe { rademacher, normal };

struct EstimateOptions {
  Estimator method = Estimator::automatic;
  /// Of two standard errors over |trace|, or of the norm of the standard errors over that of the diagonal.
  /// By default 1e-2, or none when `products` is given.
  std::optional<double> tolerance = {};
  std::optional<std::int64_t> products = {};  ///< the most to take with vectors; by default 131072
  Probe probe = Probe::rademacher;
};

/// How good a trace or a diagonal is.
struct Estimate {
  double standard_error = 0;  ///< for a diagonal, the 2-norm of those of its entries
  std::int64_t products = 0;
  bool converged = false;  ///< whether the tolerance, if there is one, was met
  std::string rule;        ///< the structure that gave an exact result
  Report report;
};

struct Trace : Estimate {
  std::complex<double> value;
};

struct Diagonal : Estimate {
  std::vector<std::complex<double>> values;
  std::vector<double> standard_errors;
};

Trace trace(const Operator& a, const EstimateOptions& estimate = {}, const Options& options = {});

/// The entries (i, i + offset), of an operator of any shape.
Diagonal diag(const Operator& a, std::int64_t offset = 0, const EstimateOptions& estimate = {},
              const Options& options = {});

}  // namespace starla
