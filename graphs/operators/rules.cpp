#include "graphs/operators/rules.hpp"

namespace starla::core {

LogDeterminant LogDeterminant::of(const Numbers& factors) {
  LogDeterminant product;
  long double sum = 0;
  for (const Number factor : factors) {
    sum += of(factor).value;
    product.sign *= of(factor).sign;
  }
  return {static_cast<double>(sum), product.sign / std::abs(product.sign)};
}

LogDeterminant& LogDeterminant::operator*=(const LogDeterminant& other) {
  return *this = {value + other.value, sign * other.sign, std::hypot(standard_error, other.standard_error)};
}

LogDeterminant LogDeterminant::power(Index exponent) const {
  const auto times = static_cast<double>(exponent);
  const Number phase = sign.imag() != 0 ? std::polar(1.0, times * std::arg(sign)) : (exponent % 2 == 0 ? 1 : sign);
  return {times * value, phase, std::abs(times) * standard_error};
}

}  // namespace starla::core
