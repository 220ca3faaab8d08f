// Chooses the route and the precision for a function of a matrix whose entries are at hand.
#pragma once

#include "codelets/spectral/matrix_function.hpp"
#include "graphs/operators/operator.hpp"

namespace starla::core {

template <class T> struct FunctionForm {
  const char* method = nullptr;
  OperatorPtr<T> form = nullptr;
  std::optional<Numbers> values = {};  ///< its eigenvalues, where the form comes from them
  std::string warning = {};
  bool may_be_singular = false;  ///< up to rounding errors; only the routes of roots and logarithms find that out
};

/// f(A) through the dense form of A. With `wants_fp64`, no route computes in FP32. It waits, and throws outside the
/// domain and if the result overflows.
template <class T>
FunctionForm<T> dense_function(const MatrixFunction& f, const OperatorPtr<T>& a, bool is_hermitian,
                               bool wants_fp64 = false);

/// V·diag(values)·Vᴴ. It throws if a value overflows.
template <class T>
FunctionForm<T> spectral_form(const MatrixFunction& f, const char* method, const OperatorPtr<T>& v, Numbers values);

/// Gives the values back, unless one is beyond the range of T.
template <class T> Numbers in_range(const MatrixFunction& f, Numbers values) {
  if (std::ranges::all_of(values, [](Number value) { return is_finite(from_number<T>(value)); })) return values;
  throw NumericalError(f.name() + " overflows");
}

/// The warning for a result with this relative error.
std::string ill_conditioned_function(const MatrixFunction& f, double error);

}  // namespace starla::core
