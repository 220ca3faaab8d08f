#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {

void run_inverse(const Arguments& arguments) {
  Run run(arguments);
  const MatrixResult result =
      run.compute([&](const Options& options) { return inverse(run.input(0), options, arguments.jitter); });
  if (run.should_write()) result.matrix.save(arguments.out);
  run.finish();
}

}  // namespace starla::cli
