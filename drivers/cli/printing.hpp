#pragma once

#include <nlohmann/json.hpp>

namespace starla::cli {

using Json = nlohmann::ordered_json;

/// Prints a result as JSON, or as a table for people with its warnings on standard error.
void print_result(const Json& result, bool as_json);

}  // namespace starla::cli
