#include "drivers/api/validation.hpp"

#include "drivers/api/operator_internals.hpp"
#include "graphs/cholesky/singularity.hpp"

namespace starla::detail {

void require_square(const Matrix& a) {
  // A fault in a text file may be the cause of the wrong shape, so reading the file comes first.
  const auto& data = Internals::of(a);
  if (a.rows() != a.cols() && data.unread)
    call(data.runtime, [&] { data.unread->visit_entries([](const io::Triplet&) {}); });
  require(a.rows() == a.cols(), "{} is {}x{}, not square", data.name, a.rows(), a.cols());
}

void require_square(const Operator& a) {
  require(a.rows() == a.cols(), "{} is {}x{}, not square", name_of(a), a.rows(), a.cols());
}

void require_square(const Operator& a, std::string_view function) {
  require(a.rows() == a.cols(), "{} needs a square operator, and this one is {}x{}", function, a.rows(), a.cols());
}

void require_right_side(const Matrix& a, const Matrix& b) {
  require(a.rows() == b.rows(), "A is {}x{} and B is {}x{}, but they need the same number of rows", a.rows(), a.cols(),
          b.rows(), b.cols());
  require(working_precision(a.precision()) == working_precision(b.precision()),
          "A is {} and B is {}, but they need the same precision", enum_name(a.precision()), enum_name(b.precision()));
}

void require_finite(const core::Norms& norms, const std::string& name, Precision precision) {
  if (std::isfinite(norms.largest)) return;
  const std::string cause = std::isnan(norms.largest) ? "NaN" : fmt::format("infinite in {}", enum_name(precision));
  throw std::invalid_argument(
      fmt::format("{}: the entry in row {}, column {} is {}", name, norms.where.row + 1, norms.where.col + 1, cause));
}

void require_no_overflow(const core::Norms& norms, const char* name, Precision precision) {
  if (std::isfinite(norms.largest)) return;
  throw core::NumericalError(fmt::format("the {} overflows {} in row {}, column {}", name, enum_name(precision),
                                         norms.where.row + 1, norms.where.col + 1));
}

std::string not_hermitian(const std::string& name, Precision precision, const core::Norms& gaps) {
  const bool is_complex = has_imaginary_parts(precision);
  return fmt::format(
      "{0} is not {1}: the entry in row {2}, column {3} is {4:.3g} away from {5}that in row {3}, column {2}; "
      "the option triangle reads only one of the two",
      name, is_complex ? "Hermitian" : "symmetric", gaps.where.row + 1, gaps.where.col + 1, 2 * gaps.largest,
      is_complex ? "the conjugate of " : "");
}

std::string not_definite(const std::string& name, Precision precision, core::Index pivot) {
  return fmt::format("{} is not positive definite in {}: pivot {} is not positive", name, enum_name(precision),
                     pivot + 1);
}

std::string lost_in_rounding(const std::string& name, Precision precision) {
  return fmt::format("{} is singular in {}: {}", name, enum_name(precision), core::nearly_singular);
}

core::Complex<double> scalar_for(const char* name, std::complex<double> value, Precision precision) {
  const core::Complex<double> number(value.real(), value.imag());
  const auto is_finite = [&]<class T>(T) { return core::is_finite(core::convert<T>(number)); };
  require(io::with_arithmetic_type(precision, is_finite), "{} is not finite in {}", name,
          enum_name(working_precision(precision)));
  require(number.im == 0 || has_imaginary_parts(precision), "{} is complex, and the data is real", name);
  return number;
}

double tolerance_for(std::optional<double> given, double standard) {
  if (given) require(*given > 0 && *given < 1, "the tolerance must lie between 0 and 1, and is {}", *given);
  return given.value_or(standard);
}

void note_jitter(double jitter, Precision precision, std::vector<std::string>& warnings) {
  const double most = has_64_bits(precision) ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
  require(jitter >= 0 && jitter <= most, "the jitter must be finite and not negative, and is {}", jitter);
  if (jitter > 0) warnings.push_back(fmt::format("a jitter of {} was added to the diagonal", jitter));
}

std::vector<double> rounded_values(const std::vector<long double>& values, Precision precision, const char* name) {
  std::vector<double> all;
  for (const long double value : values) {
    int exponent = 0;
    const auto significand = static_cast<double>(std::frexp(value, &exponent));
    all.push_back(std::ldexp(has_64_bits(precision) ? significand : static_cast<float>(significand), exponent));
    if (!std::isfinite(all.back())) throw Error(Error::Kind::numerical, fmt::format("{} overflows f64", name));
  }
  return all;
}

}  // namespace starla::detail
