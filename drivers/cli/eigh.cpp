#include "drivers/cli/batch_run.hpp"
#include "drivers/cli/commands.hpp"

namespace starla::cli {
namespace {

struct EighCommand final : Command {
  explicit EighCommand(Flags& flags) {
    flags.flag("--vectors", "Compute the eigenvectors too", how.vectors)
        .ends("--subset", "I:J", "Only the I-th to the J-th smallest, counted from 0", how.subset_by_index)
        .ends("--interval", "LO:HI", "Only those above LO and not above HI", how.subset_by_value)
        .triangle()
        .choice<Uplo>("--b-factor", "The second input is the Cholesky factor of B, in this triangle", b_factor)
        .output("--out-vectors", "the eigenvectors", out_vectors)
        .output("--out", "the values", out)
        .computes(1, 2);
  }

  void run(const Arguments& arguments) const override {
    EighOptions wanted = how;
    wanted.vectors = how.vectors || !out_vectors.empty();
    if (b_factor && arguments.inputs.size() == 1)
      throw Error(Error::Kind::input, "--b-factor needs a second input, the factor of B");
    Run run(arguments);
    const Eigh result = run.compute([&](const Options& options) {
      Matrix a = run.inputs().matrix(0);
      if (arguments.inputs.size() == 1) return eigh(std::move(a), wanted, options);
      Matrix b = run.inputs().matrix(1);
      if (b_factor) return eigh_with_cholesky(std::move(a), std::move(b), b_factor == Uplo::lower, wanted, options);
      if (arguments.triangle) b = hermitian_from(*arguments.triangle, std::move(b));
      return eigh(std::move(a), std::move(b), wanted, options);
    });
    if (result.vectors) run.save(*result.vectors, out_vectors);
    run.save(result.values, out);
    Json keys = {{"eigenvalues", result.values}};
    if (result.ratios)
      keys["ratios"] = {{"residual", result.ratios->residual}, {"orthogonality", result.ratios->orthogonality}};
    run.finish(keys);
  }

  void run_batch(const Arguments& arguments) const override {
    refuse_for_batch(arguments.inputs.size() > 1 || b_factor || how.subset_by_index || how.subset_by_value,
                     "each of B, --subset and --interval");
    BatchRun run(arguments);
    const Batch values = run.reals(run.rows(), out);
    const Batch vectors =
        how.vectors || !out_vectors.empty() ? run.matrices(run.rows(), run.cols(), out_vectors) : Batch{};
    const BatchOptions batch = run.hermitian();
    run.compute([&](const Options& options) {
      return eigh_batch(run.runtime(), run.input(0), values, vectors, options, batch);
    });
    run.finish({{"eigenvalues", values_of(values)}});
  }

  EighOptions how;
  std::optional<Uplo> b_factor;
  std::string out, out_vectors;
};

const Listed<EighCommand> eigh_command("eigh",
                                       "The eigenvalues of a Hermitian A, or of A x = lambda B x, and their vectors");

}  // namespace
}  // namespace starla::cli
