#include "drivers/io/lines.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace starla::io {

constexpr std::size_t longest_line = 1 << 20;

Lines::Lines(std::string path)
    : path_(std::move(path)), file_(gzopen(path_.c_str(), "rb"), gzclose), buffer_(longest_line) {
  if (!file_) throw std::invalid_argument(fmt::format("{}: {}", path_, std::strerror(errno)));
  refill();
  const std::string_view start(buffer_.data(), end_);
  if (start.starts_with("\xEF\xBB\xBF")) begin_ = 3;
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) fail("the text is UTF-16; save it as UTF-8", 1);
}

bool Lines::refill() {
  std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  if (end_ == buffer_.size()) fail("the line is longer than 1 MiB", number_ + 1);
  const int count = gzread(file_.get(), buffer_.data() + end_, static_cast<unsigned>(buffer_.size() - end_));
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status != Z_OK)
    fail(status == Z_ERRNO ? std::strerror(errno) : "the compressed data is damaged or cut short", number_ + 1);
  end_ += count;
  return count > 0;
}

std::optional<std::string_view> Lines::next() {
  if (begin_ == end_ && !refill()) return std::nullopt;
  if (std::exchange(after_carriage_return_, false) && buffer_[begin_] == '\n') {
    ++begin_;
    return next();
  }
  std::size_t length = 0;
  while (begin_ + length < end_ || refill()) {
    const char c = buffer_[begin_ + length];
    after_carriage_return_ = c == '\r';
    if (c == '\n' || c == '\r') break;
    ++length;
  }
  const std::string_view line(buffer_.data() + begin_, length);
  begin_ = std::min(end_, begin_ + length + 1);
  ++number_;
  return line;
}

void Lines::fail(const std::string& cause, core::Index line) const {
  throw std::invalid_argument(fmt::format("{}, line {}: {}", path_, std::max<core::Index>(line, 1), cause));
}

std::string quoted(std::string_view word) {
  std::string text(word.substr(0, 40));
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return fmt::format("'{}{}'", text, word.size() > text.size() ? "..." : "");
}

}  // namespace starla::io
