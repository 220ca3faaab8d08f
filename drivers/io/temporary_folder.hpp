#pragma once

#include <fmt/format.h>

#include <cstring>
#include <filesystem>

#include "codelets/base/errors.hpp"

namespace starla::io {

/// It is removed with all that it holds.
struct TemporaryFolder {
  TemporaryFolder() {
    if (mkdtemp(path.data()) == nullptr)
      throw core::ResourceError(fmt::format("cannot make {}: {}", path, std::strerror(errno)));
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string path = std::filesystem::temp_directory_path() / "starla-XXXXXX";
};

}  // namespace starla::io
