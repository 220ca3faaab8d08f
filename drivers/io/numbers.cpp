#include "drivers/io/numbers.hpp"

#include <charconv>
#include <string>

namespace starla::io {
namespace {

template <class T> std::optional<T> parse(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  T value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return error == std::errc{} && end == word.data() + word.size() ? std::optional(value) : std::nullopt;
}

}  // namespace

std::optional<core::Index> parse_integer(std::string_view word) { return parse<core::Index>(word); }

std::optional<double> parse_real(std::string_view word) {
  if (const auto value = parse<double>(word)) return value;
  std::string respelled(word);
  if (const auto d = respelled.find_first_of("dD"); d != std::string::npos) respelled[d] = 'e';
  const auto extended = parse<long double>(respelled);
  return extended ? parse<double>(respelled).value_or(static_cast<double>(*extended)) : std::optional<double>();
}

}  // namespace starla::io
