#include "tasks/system/sizes.hpp"

#include <fmt/format.h>

#include <cmath>

namespace starla::core {

std::string format_bytes(double bytes) {
  for (const char* unit : {"B", "KiB", "MiB", "GiB", "TiB"}) {
    if (bytes < 1024) return fmt::format("{:g} {}", std::ceil(bytes * 10) / 10, unit);
    bytes /= 1024;
  }
  return fmt::format("{:.3g} PiB", bytes);
}

}  // namespace starla::core
