#include "drivers/cli/progress_bar.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>

namespace starla::cli {

ProgressBar::ProgressBar(const Runtime& runtime, const std::string& label) {
  if (isatty(STDERR_FILENO) == 0) return;
  thread_ = std::jthread([&runtime, label](const std::stop_token& stop) {
    using namespace std::chrono_literals;
    constexpr int width = 30;
    const auto start = std::chrono::steady_clock::now();
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any pause;
    while (!pause.wait_for(lock, stop, 100ms, [&] { return stop.stop_requested(); })) {
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      std::string state = "working";
      if (const auto share = runtime.progress()) {
        state =
            fmt::format("[{:<{}}] {:3.0f}%", std::string(static_cast<int>(*share * width), '#'), width, *share * 100);
      }
      fmt::print(stderr, "\r{} {} {:.1f} s\x1b[K", label, state, elapsed.count());
    }
    std::fputs("\r\x1b[K", stderr);
  });
}

}  // namespace starla::cli
