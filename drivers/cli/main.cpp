#include <csignal>
#include <cstdio>
#include <map>

#include "drivers/api/internals.hpp"
#include "drivers/cli/commands.hpp"
#include "tasks/system/leftover.hpp"

namespace starla::cli {
namespace {

void dispatch(int count, char** words) try {
  const std::map<std::string, CommandFunction> commands = {
      {"cholesky", run_cholesky}, {"inverse", run_inverse}, {"solve", run_solve},         {"logdet", run_logdet},
      {"svd", run_svd},           {"gemm", run_gemm},       {"arnoldi", run_arnoldi},     {"eig", run_eig},
      {"trace", run_trace},       {"diag", run_diag},       {"partition", run_partition}, {"info", run_info},
      {"report", run_report}};
  const auto arguments = parse_arguments(count, words);
  if (!arguments) return;
  const CommandFunction command = commands.at(arguments->command);
  arguments->tune ? tune(command, *arguments) : command(*arguments);
} catch (...) {
  detail::rethrow_as_error();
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
    if (starla::core::launcher_rank() == 0) std::fprintf(stderr, "starla: %s\n", error.what());
    return static_cast<int>(error.kind());
  }
}
