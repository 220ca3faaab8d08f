// StarPU takes most settings from the environment only.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "codelets/base/scalar.hpp"

namespace starla::core {

/// Sets variables, and puts back the old values when it ends.
class Environment {
 public:
  Environment() = default;
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;
  ~Environment() { restore(); }

  void restore();
  static std::optional<std::string> text(const std::string& name);
  static std::optional<Index> number(const char* name);
  void set(const std::string& name, const std::string& value);
  /// Leaves a value that the user has set.
  void set_default(const std::string& name, const std::string& value);

 private:
  std::map<std::string, std::optional<std::string>> before_;
};

/// Creates the folder if need be, and tells whether files can be made in it.
bool make_writable_folder(const std::string& path);

}  // namespace starla::core
