// How the command line ends on a signal.
#pragma once

#include <thread>

#include "starla/runtime.hpp"

namespace starla::cli {

/// From now on, Ctrl-C, SIGTERM and SIGHUP remove the unfinished files and end the process. With `keeps_trace`, the
/// first SIGTERM only interrupts the run, so that its trace is written.
void handle_signals(bool keeps_trace);

/// Passes such a SIGTERM on to the runtime.
class TerminationWatch {
 public:
  explicit TerminationWatch(const Runtime& runtime);

 private:
  std::jthread thread_;
};

/// Ends the process by that SIGTERM, if there has been one.
void end_if_terminated();

}  // namespace starla::cli
