// Threads that make Starla's calls for Python's threads, which leaves those free to notice Ctrl-C.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <future>
#include <memory>
#include <thread>
#include <vector>

namespace starla::python {

/// Beside a GPU there are cores to wait on, and waking a thread from sleep can take longer than a job.
template <class F> bool poll(std::chrono::milliseconds patience, F is_ready) {
  const auto end = std::chrono::steady_clock::now() + patience;
  while (!is_ready()) {
    if (std::chrono::steady_clock::now() >= end) return false;
    std::this_thread::yield();
  }
  return true;
}

/// It is never destroyed, so neither an exit nor a fork has to wait for it.
class CallThread {
 public:
  /// The thread goes back to the idle ones when the loan ends.
  using Loan = std::unique_ptr<CallThread, void (*)(CallThread*)>;

  /// Lends an idle thread, or starts a new one.
  static Loan borrow();

  std::thread::id id() const { return id_; }
  /// With `stays_awake`, the thread polls for its next work for a moment.
  std::future<void> queue(std::function<void()> work, bool stays_awake);

 private:
  CallThread();
  [[noreturn]] void serve();

  std::thread::id id_;
  std::atomic<bool> is_wanted_ = false, stays_awake_ = false;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::vector<std::packaged_task<void()>> work_;
};

}  // namespace starla::python
