#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

namespace starla::core {

/// Keeps the first exception among work that runs on any threads.
class FirstError {
 public:
  /// Runs `work` unless earlier work has failed, and keeps what it throws.
  template <class F> void guard(F&& work) noexcept {
    try {
      if (!has_failed_) work();
    } catch (...) {
      keep(std::current_exception());
    }
  }
  void keep(const std::exception_ptr& error) noexcept {
    const std::scoped_lock lock(mutex_);
    if (!has_failed_.exchange(true)) error_ = error;
  }
  bool has_failed() const { return has_failed_; }
  /// Returns the exception, or null, and forgets it.
  std::exception_ptr take() noexcept {
    const std::scoped_lock lock(mutex_);
    has_failed_ = false;
    return std::exchange(error_, nullptr);
  }

 private:
  std::mutex mutex_;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr error_;
};

}  // namespace starla::core
