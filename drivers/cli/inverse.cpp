#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {

void run_inverse(const Arguments& arguments) {
  Run run(arguments);
  const MatrixResult result =
      run.compute([&](const Options& options) { return inverse(run.inputs().matrix(0), options, arguments.jitter); });
  run.save(result.matrix, arguments.out);
  run.finish();
}

}  // namespace starla::cli
