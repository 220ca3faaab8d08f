#include <csignal>
#include <cstdio>
#include <map>

#include "drivers/api/internals.hpp"
#include "drivers/cli/commands.hpp"

namespace starla::cli {
namespace {

void dispatch(int count, char** words) try {
  const std::map<std::string, void (*)(const Arguments&)> commands = {
      {"cholesky", run_cholesky}, {"inverse", run_inverse}, {"solve", run_solve},         {"logdet", run_logdet},
      {"svd", run_svd},           {"gemm", run_gemm},       {"arnoldi", run_arnoldi},     {"eig", run_eig},
      {"trace", run_trace},       {"diag", run_diag},       {"partition", run_partition}, {"info", run_info}};
  if (const auto arguments = parse_arguments(count, words)) commands.at(arguments->command)(*arguments);
} catch (...) {
  detail::rethrow_as_error();
}

}  // namespace
}  // namespace starla::cli

int main(int count, char** words) {
  std::signal(SIGXFSZ, SIG_IGN);  // so that a file size limit is an error with a message
  try {
    starla::cli::dispatch(count, words);
    return 0;
  } catch (const starla::Error& error) {
    if (starla::core::launcher_rank() == 0) std::fprintf(stderr, "starla: %s\n", error.what());
    return static_cast<int>(error.kind());
  }
}
