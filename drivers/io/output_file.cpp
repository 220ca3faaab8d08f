#include "drivers/io/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <filesystem>
#include <utility>

#include "codelets/base/errors.hpp"

namespace starla::io {

namespace fs = std::filesystem;

std::string resolved_path(const std::string& path) {
  constexpr int most_links = 40;  // as in Linux
  std::error_code error;
  fs::path target = fs::absolute(path, error);
  for (int links = 0; fs::is_symlink(target, error); ++links) {
    if (links == most_links)
      throw std::invalid_argument(fmt::format("cannot write {}: {}", path, std::strerror(ELOOP)));
    target = target.parent_path() / fs::read_symlink(target, error);
  }
  const fs::path folder = fs::canonical(target.parent_path(), error);
  return error ? target : folder / target.filename();
}

OutputFile::OutputFile(std::string path, bool compressed) : path_(std::move(path)), target_(resolved_path(path_)) {
  std::error_code ignored;
  if (fs::exists(path_, ignored)) {
    if (!fs::is_regular_file(path_, ignored))
      throw std::invalid_argument(fmt::format("cannot write {}: it is not a file", path_));
    if (access(path_.c_str(), W_OK) != 0) fail(errno);
  } else if (ignored) {
    fail(ignored.value());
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

void OutputFile::close() {
  if (file_ == nullptr) return;
  if (gzclose(std::exchange(file_, nullptr)) != Z_OK) fail(errno);
  std::error_code missing;
  const fs::file_status older = fs::status(target_, missing);
  if (!missing) fs::permissions(temporary_->path(), older.permissions(), missing);
}

void OutputFile::copy_older_file() {
  close();
  std::error_code error;
  if (fs::exists(target_, error))
    fs::copy_file(target_, temporary_->path(), fs::copy_options::overwrite_existing, error);
  if (error) fail(error.value());
}

void OutputFile::require_room(std::int64_t bytes) const {
  const int file = ::open(temporary_->path().c_str(), O_RDWR | O_CLOEXEC);
  if (file < 0) fail(errno);
  const off_t size = lseek(file, 0, SEEK_END);
  int error = posix_fallocate(file, size, bytes);
  if (ftruncate(file, size) != 0) error = errno;
  ::close(file);
  if (error != 0) fail(error);
}

void OutputFile::commit() {
  close();
  if (std::rename(temporary_->path().c_str(), target_.c_str()) != 0) fail(errno);
}

// An older file is put aside until the last of the new ones has its name.
void OutputFile::commit(const std::vector<std::unique_ptr<OutputFile>>& files) {
  const auto aside = [](const OutputFile& file) { return file.temporary_->path() + ".old"; };
  std::size_t done = 0;
  try {
    for (; done < files.size(); ++done) {
      OutputFile& file = *files[done];
      std::error_code ignored;
      const bool is_in_the_way = done + 1 < files.size() && fs::is_regular_file(file.target_, ignored);
      if (is_in_the_way && std::rename(file.target_.c_str(), aside(file).c_str()) != 0) file.fail(errno);
      file.commit();
    }
  } catch (...) {
    for (std::size_t k = 0; k <= done; ++k) {
      const char* const target = files[k]->target_.c_str();
      if (std::rename(aside(*files[k]).c_str(), target) != 0 && k < done) unlink(target);
    }
    throw;
  }
  for (const auto& file : files) unlink(aside(*file).c_str());
}

void OutputFile::fail(int error) const {
  const std::string message = fmt::format("cannot write {}: {}", path_, std::strerror(error));
  if (error == ENOSPC || error == EDQUOT || error == EFBIG) throw core::ResourceError(message);
  throw std::invalid_argument(message);
}

}  // namespace starla::io
