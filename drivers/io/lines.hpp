#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codelets/support/scalar.hpp"

struct gzFile_s;

namespace starla::io {

/// Reads a text file, compressed or not, with any line ending and with or without a byte-order mark.
class Lines {
 public:
  explicit Lines(std::string path);

  /// Valid until the next call.
  std::optional<std::string_view> next();
  core::Index number() const { return number_; }
  /// Throws for the current line, or for `line`.
  [[noreturn]] void fail(const std::string& cause) const { fail(cause, number_); }
  [[noreturn]] void fail(const std::string& cause, core::Index line) const;

 private:
  bool refill();

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0, end_ = 0;
  core::Index number_ = 0;
  bool after_carriage_return_ = false;
};

/// A word from a file, short and printable enough for a message.
std::string quoted(std::string_view word);

}  // namespace starla::io
