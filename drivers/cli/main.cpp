#include <csignal>
#include <cstdio>

#include "drivers/cli/commands.hpp"
#include "tasks/system/leftover.hpp"

namespace starla::cli {
namespace {

void dispatch(int count, char** words) {
  Arguments arguments;
  if (const CommandPtr command = parse_command_line(count, words, arguments))
    arguments.tune ? tune(*command, arguments) : command->run(arguments);
}

int fail(const char* message, Error::Kind kind) {
  if (Runtime::launcher_rank() == 0) std::fprintf(stderr, "starla: %s\n", message);
  return static_cast<int>(kind);
}

void remove_leftovers_and_end(int signal) {
  core::Leftover::remove_all();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void handle_signals() {
  std::signal(SIGXFSZ, SIG_IGN);  // so that a file size limit is an error with a message
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, remove_leftovers_and_end) == SIG_IGN) std::signal(signal, SIG_IGN);  // as under nohup
  }
}

}  // namespace
}  // namespace starla::cli

int main(int count, char** words) {
  starla::cli::handle_signals();
  try {
    starla::cli::dispatch(count, words);
    return 0;
  } catch (const starla::Error& error) {
    return starla::cli::fail(error.what(), error.kind());
  } catch (const std::invalid_argument& error) {  // from the reader of traces
    return starla::cli::fail(error.what(), starla::Error::Kind::input);
  } catch (const std::bad_alloc&) {
    return starla::cli::fail("out of host memory", starla::Error::Kind::resources);
  } catch (const std::exception& error) {
    return starla::cli::fail(error.what(), starla::Error::Kind::resources);
  }
}
