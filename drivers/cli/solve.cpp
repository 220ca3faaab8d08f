#include "drivers/cli/batch_run.hpp"
#include "drivers/cli/commands.hpp"

namespace starla::cli {
namespace {

struct SolveCommand final : Command {
  explicit SolveCommand(Flags& flags) {
    flags.method(how.method)
        .tolerance("Of the residual over B (default for iterations: 1e-8 in FP64, 1e-4 in FP32)", how.tolerance)
        .iterations(how.max_iterations)
        .jitter(how.jitter)
        .triangle()
        .output("--out", "X", out)
        .computes(2, 2);
  }

  void run(const Arguments& arguments) const override {
    Run run(arguments);
    const Solution result = run.compute_with_first([&]<class A>(A&& a, const Options& options) {
      return solve(std::forward<A>(a), run.inputs().matrix(1), how, options);
    });
    if (!result.converged) run.fail_at_the_end(result.report.warnings.back());
    run.save(result.x, out);
    Json keys = {{"converged", result.converged}};
    if (!std::isnan(result.residual))
      keys.update(Json{
          {"residual", result.residual}, {"backward_error", result.backward_error}, {"iterations", result.iterations}});
    run.finish(keys, how.jitter);
  }

  void run_batch(const Arguments& arguments) const override {
    refuse_for_batch(how.method != SolveMethod::automatic || how.tolerance || how.max_iterations || how.jitter != 0 ||
                         arguments.triangle,
                     "each of --method, --tol, --max-iterations, --jitter and --triangle");
    BatchRun run(arguments);
    const Batch x = run.solutions(out);
    run.compute(
        [&](const Options& options) { return solve_batch(run.runtime(), run.input(0), run.input(1), x, options); });
    run.finish({{"converged", true}});
  }

  SolveOptions how;
  std::string out;
};

const Listed<SolveCommand> solve_command("solve", "Solve A X = B, by least squares for a tall A");

}  // namespace
}  // namespace starla::cli
