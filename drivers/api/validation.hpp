// The tests that refuse bad arguments and overflowed results. Not installed.
#pragma once

#include <fmt/format.h>

#include "codelets/elementwise/norms.hpp"
#include "drivers/api/internals.hpp"

namespace starla::detail {

/// Throws an input Error with this message unless the condition holds.
template <class... Values> void require(bool condition, fmt::format_string<Values...> message, Values&&... values) {
  if (!condition) throw Error(Error::Kind::input, fmt::format(message, std::forward<Values>(values)...));
}

void require_square(const Matrix& a);
void require_square(const Operator& a);
void require_square(const Operator& a, std::string_view function);
/// Throws unless B has the rows and the working precision of A.
void require_right_side(const Matrix& a, const Matrix& b);

/// Throws with the place of an entry that is NaN or infinite.
void require_finite(const core::Norms& norms, const std::string& name, Precision precision);
/// Does the same for a result, where it is a numerical failure.
void require_no_overflow(const core::Norms& norms, const char* name, Precision precision);

/// The message that names the place of the largest entry of (A − Aᴴ)/2.
std::string not_hermitian(const std::string& name, Precision precision, const core::Norms& gaps);
/// The message for a Cholesky factorisation that has failed at this pivot, counted from 0.
std::string not_definite(const std::string& name, Precision precision, core::Index pivot);
/// The message for a Cholesky factor whose smallest eigenvalue is lost in rounding errors.
std::string lost_in_rounding(const std::string& name, Precision precision);

/// These return what was given if it is valid.
core::Complex<double> scalar_for(const char* name, std::complex<double> value, Precision precision);
double tolerance_for(std::optional<double> given, double standard);

/// Throws unless this precision can add the jitter to a diagonal, and warns of a jitter that is not zero.
void note_jitter(double jitter, Precision precision, std::vector<std::string>& warnings);

/// Rounds computed values to the digits of the precision, but keeps the range of FP64. It throws beyond that range.
std::vector<double> rounded_values(const std::vector<long double>& values, Precision precision,
                                   const char* name = "the largest singular value");

/// Runs `work`, and puts the name of the matrix in front of the message of a numerical failure.
template <class F> auto naming(const std::string& name, F work) try {
  return work();
} catch (const core::NumericalError& error) {
  throw core::NumericalError(name + ": " + error.what());
}

}  // namespace starla::detail
