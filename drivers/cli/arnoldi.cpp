#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {

void run_arnoldi(const Arguments& arguments) {
  Run run(arguments);
  const Operator a = run.inputs().op(0);
  const std::int64_t steps = arguments.steps.value_or(std::min<std::int64_t>(a.rows(), 30));
  const ArnoldiDecomposition result = run.compute([&](const Options& options) { return arnoldi(a, steps, options); });
  run.save(result.q, arguments.out_vectors);
  run.save(result.h, arguments.out);
  Json keys = {{"steps", steps}, {"ritz_values", as_pairs(result.ritz_values)}, {"breakdowns", result.breakdowns}};
  if (result.orthogonality) keys["orthogonality"] = *result.orthogonality;
  run.finish(keys);
}

}  // namespace starla::cli
