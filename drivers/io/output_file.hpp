#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tasks/system/leftover.hpp"

struct gzFile_s;

namespace starla::io {

/// The file that a path leads to, through all links, whether or not it exists.
std::string resolved_path(const std::string& path);

/// A file that takes its name only on commit(), and otherwise leaves nothing.
class OutputFile {
 public:
  OutputFile(std::string path, bool compressed);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  /// Only the renaming is left after this.
  void close();
  /// Makes it a copy of the older file, if there is one, and closes it. Another library may then change it at
  /// temporary_path().
  void copy_older_file();
  /// Throws unless that copy could grow by so many bytes.
  void require_room(std::int64_t bytes) const;
  const std::string& temporary_path() const { return temporary_->path(); }
  const std::string& target() const { return target_; }
  void commit();
  /// Commits all of them or none.
  static void commit(const std::vector<std::unique_ptr<OutputFile>>& files);

 private:
  [[noreturn]] void fail(int error) const;

  std::string path_, target_;
  std::optional<core::Leftover> temporary_;
  gzFile_s* file_ = nullptr;
};

}  // namespace starla::io
