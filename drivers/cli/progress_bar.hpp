#pragma once

#include <string>
#include <thread>

#include "starla/runtime.hpp"

namespace starla::cli {

/// Shows the running graph's progress on standard error. A terminal gets a bar, which is cleared at the end. A log gets
/// a line after 10 s, and then whenever the time has doubled, but at least every five minutes.
class ProgressBar {
 public:
  ProgressBar(const Runtime& runtime, const std::string& label);

 private:
  std::jthread thread_;
};

}  // namespace starla::cli
