#include "tasks/system/environment.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <charconv>
#include <filesystem>
#include <utility>

namespace starla::core {

void Environment::restore() {
  for (const auto& [name, value] : std::exchange(before_, {})) {
    if (value)
      setenv(name.c_str(), value->c_str(), 1);
    else
      unsetenv(name.c_str());
  }
}

std::optional<std::string> Environment::text(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

std::optional<Index> Environment::number(const char* name) {
  const auto digits = text(name);
  if (!digits) return std::nullopt;
  int value = 0;
  const auto [end, error] = std::from_chars(digits->data(), digits->data() + digits->size(), value);
  if (error != std::errc{} || *end != '\0' || value < 0) {
    throw std::invalid_argument(fmt::format("{}={} is not a whole number from 0 up", name, *digits));
  }
  return value;
}

void Environment::set(const std::string& name, const std::string& value) {
  before_.try_emplace(name, text(name));
  setenv(name.c_str(), value.c_str(), 1);
}

void Environment::set_default(const std::string& name, const std::string& value) {
  if (!text(name)) set(name, value);
}

bool make_writable_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  return std::filesystem::is_directory(path, error) && access(path.c_str(), W_OK | X_OK) == 0;
}

}  // namespace starla::core
