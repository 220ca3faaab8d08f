#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"
#include "graphs/svd/plan.hpp"

namespace starla::cli {

void run_svd(const Arguments& arguments) {
  Run run(arguments);
  const SingularValues result = run.compute(
      [&](const Options& options) { return singular_values(run.inputs().matrix(0, core::svd_tiling), options); });
  run.save(std::vector<std::complex<double>>(result.values.begin(), result.values.end()), arguments.out);
  run.finish({{"singular_values", result.values}});
}

}  // namespace starla::cli
