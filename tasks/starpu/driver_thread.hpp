#pragma once

#include <thread>

#include "tasks/system/idleness.hpp"

namespace starla::core {

/// Drives the workers of a CUDA GPU that StarPU was told not to launch. That lets a GPU start later than StarPU does.
class DriverThread {
 public:
  /// Returns when the workers can take tasks. They sleep while the gate is closed.
  DriverThread(int device, Gate& gate);

 private:
  std::jthread thread_;
};

}  // namespace starla::core
