// StarPU takes most settings from the environment only.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "codelets/support/scalar.hpp"

namespace starla::core {

/// Sets variables, and puts back the old values when it ends.
class Environment {
 public:
  Environment() = default;
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;
  ~Environment();

  /// Refuses the STARPU_* values on which StarPU would abort or silently fall back.
  static void validate();
  static std::optional<Index> number(const char* name);
  void set(const std::string& name, const std::string& value);
  /// Leaves a value that the user has set.
  void set_default(const std::string& name, const std::string& value);

 private:
  std::map<std::string, std::optional<std::string>> before_;
};

/// Creates the folder if need be, and tells whether files can be made in it.
bool make_writable_folder(const std::string& path);

/// Where StarPU may keep its measurements of the bus. It aborts on a folder that it cannot write.
std::string calibration_folder();

}  // namespace starla::core
