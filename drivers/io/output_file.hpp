#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tasks/system/leftover.hpp"

struct gzFile_s;

namespace starla::io {

/// A file that takes its name only on commit(), and otherwise leaves nothing.
class OutputFile {
 public:
  OutputFile(std::string path, bool compressed);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void fail(int error) const;

  std::string path_, target_;
  std::optional<core::Leftover> temporary_;
  gzFile_s* file_ = nullptr;
};

}  // namespace starla::io
