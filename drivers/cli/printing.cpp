#include "drivers/cli/printing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "starla/error.hpp"
#include "tasks/system/sizes.hpp"

namespace starla::cli {
namespace {

std::string complex_number(const Json& pair) {
  const auto [re, im] = pair.get<std::pair<double, double>>();
  return im == 0 ? fmt::format("{:.15g}", re) : fmt::format("{:.15g}{:+.15g}i", re, im);
}

std::string readable(const std::string& key, const Json& value) {
  if (value.is_string()) return printable(value.get<std::string>());
  if (value.is_null()) return "unknown";
  if (value.is_array() && (key == "trace" || key == "sign")) return complex_number(value);
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.is_number() && key.find("bytes") != std::string::npos) return core::format_bytes(value.get<double>());
  const bool is_rough = key.ends_with("seconds") || key == "ratio" || key == "rcond" || key.starts_with("residual") ||
                        key == "standard_error" || key.starts_with("orthogonality") || key == "reconstruction";
  if (value.is_number_float()) return fmt::format("{:.{}g}", value.get<double>(), is_rough ? 3 : 15);
  if (!value.is_structured()) return value.dump();

  std::vector<std::string> parts;
  for (const auto& item : value.items()) {
    const bool is_complex = value.is_array() && item.value().is_array();
    const std::string text =
        is_complex ? complex_number(item.value()) : readable(value.is_object() ? item.key() : key, item.value());
    parts.push_back(value.is_object() ? fmt::format("{} {}", item.key(), text) : text);
  }
  if (value.is_array() && parts.size() > 12) {
    parts.erase(parts.begin() + 4, parts.end() - 2);
    parts[3] = fmt::format("... {} more ...", value.size() - 5);
  }
  return parts.empty() ? "none"
                       : fmt::format("{}", fmt::join(parts, key.ends_with("shape") || key == "grid" ? " x " : ", "));
}

}  // namespace

Json as_pairs(const std::vector<std::complex<double>>& values) {
  Json pairs = Json::array();
  for (const std::complex<double> value : values) pairs.push_back(as_pair(value));
  return pairs;
}

void print_text(const std::string& text, const Json& warnings) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw Error(Error::Kind::resources, fmt::format("cannot write to standard output: {}", std::strerror(errno)));
  }
  for (const Json& warning : warnings)
    fmt::print(stderr, "starla: warning: {}\n", printable(warning.get<std::string>()));
}

void print_result(const Json& result, bool as_json) {
  if (as_json) {
    const std::string line = result.dump(-1, ' ', false, Json::error_handler_t::replace);
    // JSON lets some control characters through, unless it keeps to ASCII.
    return print_text((printable(line) == line ? line : result.dump(-1, ' ', true, Json::error_handler_t::replace)) +
                      "\n");
  }
  std::string text;
  for (const auto& item : result.items()) {
    std::string label = item.key();
    std::replace(label.begin(), label.end(), '_', ' ');
    if (label != "warnings") text += fmt::format("{:<18} {}\n", label, readable(item.key(), item.value()));
  }
  print_text(text, result.at("warnings"));
}

}  // namespace starla::cli
