#include <algorithm>
#include <chrono>

#include "drivers/bench/peers.hpp"

namespace starla::bench {

double median_seconds(int repeat, const std::function<double()>& timed_run) {
  if (const double first = timed_run(); first > 10) return first;
  std::vector<double> seconds(repeat);
  for (double& time : seconds) time = timed_run();
  std::sort(seconds.begin(), seconds.end());
  return (seconds[repeat / 2] + seconds[(repeat - 1) / 2]) / 2;
}

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace starla::bench
