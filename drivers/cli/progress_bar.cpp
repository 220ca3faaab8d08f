#include "drivers/cli/progress_bar.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>

namespace starla::cli {

ProgressBar::ProgressBar(const Runtime& runtime, const std::string& label) {
  thread_ = std::jthread([&runtime, label](const std::stop_token& stop) {
    using namespace std::chrono_literals;
    constexpr int width = 30;
    const bool is_terminal = isatty(STDERR_FILENO) != 0;
    const auto start = std::chrono::steady_clock::now();
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any pause;
    for (std::chrono::duration<double> wait = is_terminal ? 100ms : 10s;
         !pause.wait_for(lock, stop, wait, [&] { return stop.stop_requested(); });) {
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      const std::optional<double> share = runtime.progress();
      const std::string state = share ? fmt::format("{:3.0f}%", *share * 100) : "working";
      if (is_terminal) {
        const std::string bar =
            share ? fmt::format("[{:<{}}] ", std::string(static_cast<int>(*share * width), '#'), width) : "";
        fmt::print(stderr, "\r{} {}{} {:.1f} s\x1b[K", label, bar, state, elapsed.count());
      } else {
        // A closed or full log must not end the run, as an exception from fmt::print would.
        std::fputs(fmt::format("starla {}: {} after {:.0f} s\n", label, state, elapsed.count()).c_str(), stderr);
        wait = std::min<std::chrono::duration<double>>(elapsed, 5min);
      }
    }
    if (is_terminal) std::fputs("\r\x1b[K", stderr);
  });
}

}  // namespace starla::cli
