#pragma once

#include <chrono>
#include <condition_variable>
#include <thread>

#include "starla/runtime.hpp"

namespace starla::cli {

/// Interrupts the runtime, unless it is destroyed in time.
class Watchdog {
 public:
  Watchdog(const Runtime& runtime, double seconds)
      : thread_([&runtime, seconds](const std::stop_token& stop) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          const auto is_stopped = [&] { return stop.stop_requested(); };
          if (!std::condition_variable_any().wait_for(lock, stop, std::chrono::duration<double>(seconds), is_stopped))
            runtime.set_interrupted(true);
        }) {}

 private:
  std::jthread thread_;
};

}  // namespace starla::cli
