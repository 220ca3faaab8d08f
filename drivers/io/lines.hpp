#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codelets/base/scalar.hpp"

struct gzFile_s;

namespace starla::io {

/// Reads a text file, compressed or not, with any line ending and with or without a byte-order mark.
class Lines {
 public:
  explicit Lines(std::string path);

  /// Valid until the next call.
  std::optional<std::string_view> next();
  core::Index number() const { return number_; }
  bool is_compressed() const;
  /// Throws for the current line, or for `line`.
  [[noreturn]] void fail(const std::string& cause) const { fail(cause, number_); }
  [[noreturn]] void fail(const std::string& cause, core::Index line) const;

 private:
  bool refill();
  std::size_t find(char ending) const;

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0, end_ = 0;
  std::size_t next_feed_ = 0, next_return_ = 0;  ///< kept, so that neither is searched for twice
  core::Index number_ = 0;
  bool after_carriage_return_ = false;
};

/// Without spaces and tabs around it.
std::string_view trimmed(std::string_view text);

/// With escapes for control characters, and for bytes that are not UTF-8.
std::string printable(std::string_view text);

/// A word from a file, short and printable enough for a message.
std::string quoted(std::string_view word);

}  // namespace starla::io
