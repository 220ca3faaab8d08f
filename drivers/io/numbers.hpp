// Numbers in text, whatever the locale. The whole word must be the number.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <string_view>

#include "codelets/base/scalar.hpp"

namespace starla::io {

std::optional<core::Index> parse_integer(std::string_view word);
/// Also takes Fortran's 1.0D+00, "nan" and "inf". What is too large for FP64 is infinite.
std::optional<double> parse_real(std::string_view word);

struct Digits {
  core::Index value = 0;
  std::size_t length = 0;
};

/// The digits that `text` starts with, up to 8 of them. It takes them all at once, with no branch on their number.
inline Digits leading_digits(std::string_view text) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t each_byte = 0x0101010101010101;
  std::uint64_t bytes = 0;
  if (text.size() >= sizeof bytes)
    std::memcpy(&bytes, text.data(), sizeof bytes);
  else
    std::ranges::copy(text, reinterpret_cast<char*>(&bytes));
  bytes ^= '0' * each_byte;
  const std::uint64_t over_nine = (bytes | (bytes + 6 * each_byte)) & 0xF0 * each_byte;
  const std::size_t length = std::countr_zero(over_nine) / 8;
  if (length == 0) return {};
  bytes <<= 64 - 8 * length;
  // Neighbours join into numbers of two digits, then four, then eight.
  bytes = (10 * bytes + (bytes >> 8)) & 0x00FF00FF00FF00FF;
  bytes = (100 * bytes + (bytes >> 16)) & 0x0000FFFF0000FFFF;
  return {static_cast<std::uint32_t>(10000 * bytes + (bytes >> 32)), length};
}

}  // namespace starla::io
