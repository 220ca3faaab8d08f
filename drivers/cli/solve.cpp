#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {

void run_solve(const Arguments& arguments) {
  Run run(arguments);
  const SolveOptions how{static_cast<SolveMethod>(arguments.method), arguments.tolerance, arguments.max_iterations};
  const auto in_place = [&](const Options& options) {
    Matrix a = run.inputs().matrix(0);
    return cholesky_solve(std::move(a), run.inputs().matrix(1), options, arguments.jitter);
  };
  // A tolerance needs the residual, and so a matrix that is not overwritten.
  if (const auto result =
          how.tolerance ? std::nullopt : run.compute_in_place(how.method == SolveMethod::cholesky, in_place)) {
    run.save(result->matrix, arguments.out);
    return run.finish({{"converged", true}});
  }
  const Operator a = run.jittered_operator();
  const Matrix b = run.inputs().matrix(1);
  const Solution result = run.compute([&](const Options& options) { return solve(a, b, how, options); });
  if (!result.converged) run.fail_at_the_end(result.report.warnings.back());
  run.save(result.x, arguments.out);
  run.finish({{"converged", result.converged}, {"residual", result.residual}, {"iterations", result.iterations}});
}

}  // namespace starla::cli
