#pragma once

#include <complex>
#include <nlohmann/json.hpp>

namespace starla::cli {

using Json = nlohmann::ordered_json;

/// As [re, im].
inline Json as_pair(std::complex<double> value) { return {value.real(), value.imag()}; }
Json as_pairs(const std::vector<std::complex<double>>& values);

/// The warnings go to standard error.
void print_text(const std::string& text, const Json& warnings = Json::array());
/// Prints a result as JSON, or as a table for people with its warnings on standard error.
void print_result(const Json& result, bool as_json);

}  // namespace starla::cli
