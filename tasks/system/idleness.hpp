// What lets the runtime rest between calls.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace starla::core {

/// Takes some steps on a thread of its own, each once so much time has passed since restart().
class IdleTimer {
 public:
  struct Step {
    std::chrono::milliseconds delay;
    std::function<void()> take;
  };

  /// The steps are in the order of their delays.
  explicit IdleTimer(std::vector<Step> steps);
  IdleTimer(const IdleTimer&) = delete;
  IdleTimer& operator=(const IdleTimer&) = delete;
  ~IdleTimer();

  void restart();

 private:
  void run();

  std::vector<Step> steps_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::chrono::steady_clock::time_point since_;
  std::size_t next_;
  bool is_ending_ = false;
  std::thread thread_;
};

/// Threads that have nothing to do sleep here while it is closed.
class Gate {
 public:
  void open();
  void close() { is_open_ = false; }
  /// It returns now and then even so, in case StarPU has work of its own for the thread.
  void pass();
  void wait_until_open();

 private:
  std::atomic<bool> is_open_ = true;
  std::mutex mutex_;
  std::condition_variable opened_;
};

}  // namespace starla::core
