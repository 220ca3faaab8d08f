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

struct EigCommand final : Command {
  explicit EigCommand(Flags& flags) {
    flags.integer("--count", "Default: 6", 1, how.count)
        .choice<Which>("--which", "Largest or smallest, in magnitude or real part (default: LM)", how.which)
        .finite("--sigma", "Shift and invert, for the values nearest to X", sigma)
        .input("--mass", "The M of A x = lambda M x, Hermitian and positive definite", mass)
        .method(how.method)
        .preconditioner(how.preconditioner)
        .triangle()
        .tolerance("Of a residual over its eigenvalue (default: 1e-8 in FP64, 1e-4 in FP32)", how.tolerance)
        .integer("--max-restarts", "Or steps of LOBPCG (default: 1000)", 0, how.max_restarts)
        .output("--out-vectors", "the eigenvectors", out_vectors)
        .output("--out", "the values", out)
        .computes(1, 1);
  }

  void run(const Arguments& arguments) const override {
    Arguments with_mass = arguments;
    if (!mass.empty()) with_mass.inputs.push_back(mass);
    Run run(with_mass);
    const Operator a = run.inputs().op(0);
    EigOptions wanted = how;
    wanted.shift = sigma;
    if (!mass.empty()) wanted.mass = run.inputs().op(1);
    wanted.vectors = !out_vectors.empty();
    const Eigenpairs result = run.compute([&](const Options& options) { return eig(a, wanted, options); });
    if (!result.converged) run.fail_at_the_end(why_unconverged(result));
    if (result.vectors) run.save(*result.vectors, out_vectors);
    run.save(result.values, out);
    run.finish({{"eigenvalues", as_pairs(result.values)},
                {"residuals", result.residuals},
                {"converged", result.converged},
                {"pair_converged", result.pair_converged},
                {"products", result.products},
                {"restarts", result.restarts},
                {"filter_degree", result.filter_degree}});
  }

  EigOptions how;
  std::optional<double> sigma;
  std::string mass, out, out_vectors;
};

const Listed<EigCommand> eig_command("eig", "Some eigenvalues of A, and their vectors");

}  // namespace
}  // namespace starla::cli
