#include <fmt/format.h>

#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {
namespace {

std::string why_unconverged(const Eigenpairs& result) {
  const auto met = std::count(result.pair_converged.begin(), result.pair_converged.end(), true);
  if (met == std::ssize(result.values)) {
    return fmt::format(
        "the eigenpairs converged, but the search for better ones had not ended after {} restarts; raise "
        "--max-restarts",
        result.restarts);
  }
  return fmt::format("only {} of {} eigenpairs converged in {} restarts; raise --tol or --max-restarts", met,
                     result.values.size(), result.restarts);
}

}  // namespace

void run_eig(const Arguments& arguments) {
  Run run(arguments);
  const Operator a = run.inputs().op(0);
  EigOptions wanted = arguments.eig;
  wanted.method = static_cast<EigMethod>(arguments.method);
  wanted.tolerance = arguments.tolerance;
  wanted.vectors = !arguments.out_vectors.empty();
  const Eigenpairs result = run.compute([&](const Options& options) { return eig(a, wanted, options); });
  if (!result.converged) run.fail_at_the_end(why_unconverged(result));
  if (result.vectors) run.save(*result.vectors, arguments.out_vectors);
  run.save(result.values, arguments.out);
  run.finish({{"eigenvalues", as_pairs(result.values)},
              {"residuals", result.residuals},
              {"converged", result.converged},
              {"pair_converged", result.pair_converged},
              {"products", result.products},
              {"restarts", result.restarts},
              {"filter_degree", result.filter_degree}});
}

}  // namespace starla::cli
