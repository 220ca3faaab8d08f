// The SVD of all matrices of a .safetensors file whose names fit a pattern.
#pragma once

#include "drivers/cli/arguments.hpp"

namespace starla::cli {

/// Whether the input is FILE.safetensors:PATTERN, with a wildcard in the pattern.
bool has_pattern(const std::string& input);

/// The factors go to one .safetensors file, unless its path is empty.
void factor_checkpoint(const Arguments& arguments, SvdOptions how, const std::string& out_factors);

}  // namespace starla::cli
