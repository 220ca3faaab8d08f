#pragma once

#include <stdexcept>
#include <string>

namespace starla {

/// What every function of Starla throws. The runtime stays usable. Places are counted from 1.
class Error : public std::runtime_error {
 public:
  /// The values are the command line's exit codes.
  enum class Kind {
    numerical = 1,  ///< such as a matrix that is not positive definite
    input = 2,      ///< a bad argument, file or entry
    resources = 3,  ///< too little memory or disk, or too few devices
  };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  Kind kind() const noexcept { return kind_; }

 private:
  Kind kind_;
};

/// Messages quote the names of files as they are. This escapes their control characters, for a terminal.
std::string printable(std::string_view text);

}  // namespace starla
