#include "drivers/cli/signals.hpp"

#include <atomic>
#include <csignal>

#include "tasks/system/leftover.hpp"

namespace starla::cli {
namespace {

std::atomic<bool> is_terminated = false;

void remove_leftovers_and_end(int signal) {
  core::Leftover::remove_all();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void note_termination(int signal) {
  if (is_terminated.exchange(true)) remove_leftovers_and_end(signal);
}

}  // namespace

void handle_signals(bool keeps_trace) {
  std::signal(SIGXFSZ, SIG_IGN);  // so that a file size limit is an error with a message
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    const auto handler = keeps_trace && signal == SIGTERM ? note_termination : remove_leftovers_and_end;
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);  // as under nohup
  }
}

// A signal handler may not take the runtime's locks, so a thread looks for its note.
TerminationWatch::TerminationWatch(const Runtime& runtime)
    : thread_([&runtime](const std::stop_token& stop) {
        while (!stop.stop_requested() && !is_terminated) std::this_thread::sleep_for(std::chrono::milliseconds(20));
        if (is_terminated) runtime.set_interrupted(true);
      }) {}

void end_if_terminated() {
  if (is_terminated) remove_leftovers_and_end(SIGTERM);
}

}  // namespace starla::cli
