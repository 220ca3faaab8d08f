#pragma once

#include <string>

namespace starla::core {

/// Such as "1.5 GiB", rounded up so that a stated minimum is enough.
std::string format_bytes(double bytes);

}  // namespace starla::core
