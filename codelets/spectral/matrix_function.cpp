#include "codelets/spectral/matrix_function.hpp"

#include <fmt/format.h>

#include "codelets/base/errors.hpp"

namespace starla::core {
namespace {

Number image_of(const MatrixFunction& f, Number value) {
  const bool is_log = f.kind == MatrixFunction::Kind::log;
  if (f.kind == MatrixFunction::Kind::exp) return std::exp(value);
  if (value.imag() != 0) return is_log ? std::log(value) : std::pow(value, f.exponent);
  if ((value.real() < 0 && !f.is_whole_power()) || (value.real() == 0 && !f.takes_zero())) f.refuse(value);
  return is_log ? std::log(value.real()) : std::pow(value.real(), f.exponent);
}

}  // namespace

std::string MatrixFunction::name() const {
  if (kind != Kind::power) return kind == Kind::exp ? "the exponential" : "the logarithm";
  return exponent == 0.5 ? "the square root" : fmt::format("the power {}", exponent);
}

void MatrixFunction::refuse(Number eigenvalue) const {
  refuse(fmt::format("has the eigenvalue {:.3g}", eigenvalue.real()));
}

void MatrixFunction::refuse(const std::string& property) const {
  throw NumericalError(fmt::format("the matrix {}, which is outside the domain of {}", property, name()));
}

double largest_magnitude(const Numbers& values) {
  double largest = 0;
  for (const Number value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

Numbers floored(const MatrixFunction& f, Numbers values, double largest) {
  if (!f.floor) return values;
  for (const Number value : values) largest = std::max(largest, value.real());
  for (Number& value : values) value = std::max(value.real(), *f.floor * largest);
  return values;
}

Numbers images(const MatrixFunction& f, Numbers values, const std::vector<Noise>& noise, double largest) {
  for (std::size_t k = 0; k < values.size() && f.kind != MatrixFunction::Kind::exp; ++k) {
    Number& value = values[k];
    if (value.real() < 0 && std::abs(value.imag()) <= noise[k].zero) value = value.real();
    const bool is_slightly_negative = value.imag() == 0 && value.real() < 0 && -value.real() <= noise[k].negative;
    if (std::abs(value) > noise[k].zero && (!is_slightly_negative || f.is_whole_power())) continue;
    if (value != 0.0 && !f.takes_zero() && !f.floor) f.refuse("is singular up to rounding errors");
    value = 0;
  }
  values = floored(f, std::move(values), largest);
  for (Number& value : values) value = image_of(f, value);
  return values;
}

Numbers images(const MatrixFunction& f, Numbers values, double share, double largest) {
  const double size = share * largest_magnitude(values);
  const std::vector<Noise> noise(values.size(), {size, size});
  return images(f, std::move(values), noise, largest);
}

template <class T> double rounding_error(const MatrixFunction& f, const Numbers& values) {
  const double high = largest_magnitude(values);
  if (f.kind == MatrixFunction::Kind::exp) return epsilon<T> * high;
  double low = high;
  for (const Number value : floored(f, values)) {
    if (std::abs(value) > eigenvalue_noise<T>(std::ssize(values)) * high)
      low = std::min(low, std::abs(value));
    else if (sizeof(Real<T>) < 8 || !(f.takes_zero() || f.floor))
      return INFINITY;
  }
  if (high == 0) return 0;
  if (f.kind == MatrixFunction::Kind::power)
    return epsilon<T> * std::abs(f.exponent) * std::pow(high / low, std::clamp(1 - f.exponent, 0.0, 1.0));
  double size = 1e-4;  // an error is not relative to log I = 0
  for (const Number value : values) size = std::max(size, std::abs(std::log(value)));
  return epsilon<T> * high / low / size;
}

bool has_unlike_scales(const MatrixFunction& f, const Numbers& diagonal) {
  const auto [low, high] = std::ranges::minmax(floored(f, diagonal), {}, [](Number entry) { return entry.real(); });
  if (f.kind == MatrixFunction::Kind::exp) return high.real() - low.real() > std::log(harmless_diagonal_ratio);
  return high.real() > low.real() * std::pow(harmless_diagonal_ratio, 1 / std::max(std::abs(f.exponent), 1.0));
}

std::complex<long double> exp_minus_one(std::complex<long double> x) {
  const long double half_sine = std::sin(x.imag() / 2);
  return {std::expm1(x.real()) * std::cos(x.imag()) - 2 * half_sine * half_sine,
          x.imag() == 0 ? 0 : std::exp(x.real()) * std::sin(x.imag())};
}

#define INSTANTIATE(T) template double rounding_error<T>(const MatrixFunction&, const Numbers&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
