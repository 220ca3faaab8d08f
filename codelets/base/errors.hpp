#pragma once

#include <stdexcept>

namespace starla::core {

/// Too little memory or disk, or too few devices. Bad arguments are std::invalid_argument.
struct ResourceError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The numbers failed, although the input was valid.
struct NumericalError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace starla::core
