#pragma once

#include <string>

namespace starla::core {

/// A file that must not outlive the run. It is removed when this ends, or by remove_all().
class Leftover {
 public:
  explicit Leftover(std::string path);
  Leftover(const Leftover&) = delete;
  Leftover& operator=(const Leftover&) = delete;
  ~Leftover();

  const std::string& path() const { return path_; }
  /// A signal handler may call this.
  static void remove_all() noexcept;

 private:
  std::string path_;
};

}  // namespace starla::core
