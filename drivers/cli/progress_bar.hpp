#pragma once

#include <string>
#include <thread>

#include "starla/runtime.hpp"

namespace starla::cli {

/// Shows the running graph's progress on standard error, if that is a terminal, and clears it at the end.
class ProgressBar {
 public:
  ProgressBar(const Runtime& runtime, const std::string& label);

 private:
  std::jthread thread_;
};

}  // namespace starla::cli
