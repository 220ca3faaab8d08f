#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {

void run_cholesky(const Arguments& arguments) {
  Run run(arguments);
  const Cholesky factor =
      run.compute([&](const Options& options) { return Cholesky(run.inputs().matrix(0), options, arguments.jitter); });
  if (run.should_write(arguments.out)) factor.lower().save(arguments.out);
  run.finish({{"logdet", factor.logdet()}});
}

}  // namespace starla::cli
