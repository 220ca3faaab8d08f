#include "drivers/io/output_file.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <filesystem>
#include <utility>

#include "codelets/base/errors.hpp"

namespace starla::io {

namespace fs = std::filesystem;

OutputFile::OutputFile(std::string path, bool compressed) : path_(std::move(path)), target_(path_) {
  std::error_code ignored;
  if (fs::exists(path_, ignored)) {
    if (!fs::is_regular_file(path_, ignored))
      throw std::invalid_argument(fmt::format("cannot write {}: it is not a file", path_));
    if (access(path_.c_str(), W_OK) != 0) fail(errno);
    target_ = fs::canonical(path_);  // a link stays a link
  }
  temporary_.emplace(fs::path(target_).replace_filename(fmt::format(".starla-{}-{}.part", getpid(), fmt::ptr(this))));
  file_ = gzopen(temporary_->path().c_str(), compressed ? "wbe1" : "wbeT");
  if (file_ == nullptr) fail(errno);
  gzbuffer(file_, 1 << 18);
}

OutputFile::~OutputFile() {
  if (file_ != nullptr) gzclose(file_);
}

void OutputFile::write(std::string_view bytes) {
  if (gzfwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size()) fail(errno);
}

void OutputFile::commit() {
  if (gzclose(std::exchange(file_, nullptr)) != Z_OK) fail(errno);
  std::error_code missing;
  const fs::file_status older = fs::status(target_, missing);
  if (!missing) fs::permissions(temporary_->path(), older.permissions(), missing);
  if (std::rename(temporary_->path().c_str(), target_.c_str()) != 0) fail(errno);
}

void OutputFile::fail(int error) const {
  const std::string message = fmt::format("cannot write {}: {}", path_, std::strerror(error));
  if (error == ENOSPC || error == EDQUOT || error == EFBIG) throw core::ResourceError(message);
  throw std::invalid_argument(message);
}

}  // namespace starla::io
