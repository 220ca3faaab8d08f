// Numbers in text, whatever the locale. The whole word must be the number.
#pragma once

#include <optional>
#include <string_view>

#include "codelets/support/scalar.hpp"

namespace starla::io {

std::optional<core::Index> parse_integer(std::string_view word);
/// Also takes Fortran's 1.0D+00, "nan" and "inf". What is too large for FP64 is infinite.
std::optional<double> parse_real(std::string_view word);

}  // namespace starla::io
