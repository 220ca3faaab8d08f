#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "drivers/cli/batch_run.hpp"
#include "drivers/cli/commands.hpp"
#include "drivers/cli/signals.hpp"

namespace starla::cli {
namespace {

void dispatch(int count, char** words) {
  Arguments arguments;
  std::string trace_failure;
  arguments.runtime.on_trace_failure = [&](const std::string& cause) { trace_failure = cause; };
  try {
    const CommandPtr command = parse_command_line(count, words, arguments);
    if (!command) return;
    handle_signals(!arguments.runtime.trace.empty() && arguments.command != "simulate");
    if (arguments.tune) return tune(*command, arguments);
    has_batch(arguments) ? command->run_batch(arguments) : command->run(arguments);
  } catch (const Error& error) {
    throw trace_failure.empty() ? error : Error(error.kind(), fmt::format("{}; {}", error.what(), trace_failure));
  }
  if (!trace_failure.empty()) throw Error(Error::Kind::resources, trace_failure);
}

int fail(const char* message, Error::Kind kind) {
  if (Runtime::launcher_rank() == 0) std::fprintf(stderr, "starla: %s\n", printable(message).c_str());
  end_if_terminated();
  return static_cast<int>(kind);
}

/// NVIDIA's libraries crash in their constructors where `ulimit -v` leaves them little room. This runs before those.
void require_room_to_start(int /*count*/, char** /*words*/, char** /*variables*/) {
  constexpr std::size_t room = 32 << 20;
  void* const trial = mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (trial == MAP_FAILED) {
    std::fputs("starla: ulimit leaves too little address space to start\n", stderr);
    _exit(static_cast<int>(Error::Kind::resources));
  }
  munmap(trial, room);
}
[[gnu::section(".preinit_array"), gnu::used]] const auto before_libraries = &require_room_to_start;

}  // namespace
}  // namespace starla::cli

int main(int count, char** words) {
  try {
    // The program gets its words and its signals as they are.
    const std::vector<std::string_view> all(words, words + count);
    if (count > 2 && all[1] == "exec" && all[2] != "-h" && all[2] != "--help")
      starla::cli::exec_with_lapack(words + (all[2] == "--" && count > 3 ? 3 : 2));
    starla::cli::dispatch(count, words);
    starla::cli::end_if_terminated();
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
