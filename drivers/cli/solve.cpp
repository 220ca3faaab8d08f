#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {

void run_solve(const Arguments& arguments) {
  Run run(arguments);
  const MatrixResult result = run.compute([&](const Options& options) {
    Matrix a = run.input(0);
    return solve(std::move(a), run.input(1), options, arguments.jitter);
  });
  run.save(result.matrix, arguments.out);
  run.finish({{"converged", true}});
}

}  // namespace starla::cli
