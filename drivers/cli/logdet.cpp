#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {

void run_logdet(const Arguments& arguments) {
  Run run(arguments);
  const Cholesky factor =
      run.compute([&](const Options& options) { return Cholesky(run.input(0), options, arguments.jitter); });
  run.finish({{"logdet", factor.logdet()}, {"sign", 1}, {"standard_error", 0.0}});
}

}  // namespace starla::cli
