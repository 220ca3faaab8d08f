// Functions of square operators. Nothing is formed until a product needs it.
//
// A product takes the rules of the operator's structure, then the dense form where that is the quicker, and otherwise a
// Krylov method. Report::method names which, and Report::error_estimate is that of a Krylov method. Logarithms and
// powers that are not whole are the principal ones: a negative real eigenvalue is a numerical Error.
#pragma once

#include "starla/operator.hpp"

namespace starla {

struct FunctionOptions {
  std::optional<double> tolerance = {};  ///< of a Krylov method's error; by default 1e-8 in FP64 and 1e-4 in FP32
};

Operator expm(const Operator& a, const FunctionOptions& options = {});
Operator logm(const Operator& a, const FunctionOptions& options = {});
Operator sqrtm(const Operator& a, const FunctionOptions& options = {});
Operator powm(const Operator& a, double exponent, const FunctionOptions& options = {});

}  // namespace starla
