#include "drivers/cli/batch_run.hpp"
#include "drivers/cli/checkpoint.hpp"
#include "drivers/cli/commands.hpp"

namespace starla::cli {
namespace {

Json keys_of(const Svd& result) {
  Json keys = {{"singular_values", result.values}};
  if (result.centring) {
    keys["explained_variance"] = result.centring->explained_variance;
    keys["explained_variance_ratio"] = result.centring->explained_variance_ratio;
  }
  if (result.passes > 0)
    keys.update(Json{{"residuals", result.residuals}, {"passes", result.passes}, {"converged", result.converged}});
  if (result.ratios) {
    keys["ratios"] = {{"reconstruction", result.ratios->reconstruction},
                      {"orthogonality_u", result.ratios->orthogonality_u},
                      {"orthogonality_v", result.ratios->orthogonality_v}};
  }
  return keys;
}

struct SvdCommand final : Command {
  explicit SvdCommand(Flags& flags) {
    flags.method(how.method)
        .integer("--rank", "Only the N largest", 1, how.rank)
        .flag("--center", "Subtract each column's mean, for a PCA of samples in rows", how.center)
        .flag("--vectors", "Compute the thin U and V too", how.vectors)
        .flag("--full-matrices", "Compute the square U and V", how.full_matrices)
        .tolerance("Of a randomized triplet's residual over its value (default: 1e-2)", how.tolerance)
        .integer("--max-passes", "Of the randomized method over A (default: 500)", 2, how.max_passes)
        .output("--out-u", "U", out_u)
        .output("--out-vt", "V^H", out_vt)
        .output("--out-means", "the means", out_means)
        .output("--out", "the values", out)
        .text_output("--out-factors", "FILE", "For FILE.safetensors:PATTERN, write all factors as .safetensors",
                     out_factors)
        .computes(1, 1);
  }

  void run(const Arguments& arguments) const override {
    SvdOptions wanted = how;
    wanted.vectors = how.vectors || how.full_matrices || !out_u.empty() || !out_vt.empty();
    wanted.tile = arguments.matrix.tile;
    if (!out_means.empty() && !how.center) throw Error(Error::Kind::input, "--out-means needs --center");
    if (!out_factors.empty() || (has_pattern(arguments.inputs.front()) && arguments.outputs.empty())) {
      if (arguments.outputs.size() > 1 || how.center || how.full_matrices || arguments.triangle)
        refuse("a checkpoint takes none of --center, --full-matrices and --triangle, and no output but --out-factors");
      return factor_checkpoint(arguments, wanted, out_factors);
    }
    Run run(arguments);
    const Svd result = run.compute_with_first(
        [&]<class A>(A&& a, const Options& options) { return svd(std::forward<A>(a), wanted, options); });
    if (!result.converged) run.fail_at_the_end("not all singular triplets converged; raise --tol or --max-passes");
    if (result.u) run.save(*result.u, out_u);
    if (result.vt) run.save(*result.vt, out_vt);
    if (result.centring) run.save(result.centring->means, out_means);
    run.save(result.values, out);
    run.finish(keys_of(result));
  }

  void run_batch(const Arguments& arguments) const override {
    refuse_for_batch(how.method != SvdMethod::automatic || how.rank || how.center || how.tolerance ||
                         !out_means.empty() || !out_factors.empty(),
                     "each of --method, --rank, --center, --tol and --out-factors");
    BatchRun run(arguments);
    const std::int64_t order = std::min(run.rows(), run.cols());
    const bool has_vectors = how.vectors || how.full_matrices || !out_u.empty() || !out_vt.empty();
    const Batch u = has_vectors ? run.matrices(run.rows(), how.full_matrices ? run.rows() : order, out_u) : Batch{};
    const Batch vt = has_vectors ? run.matrices(how.full_matrices ? run.cols() : order, run.cols(), out_vt) : Batch{};
    const Batch values = run.reals(order, out);
    run.compute([&](const Options& options) { return svd_batch(run.runtime(), run.input(0), u, values, vt, options); });
    run.finish({{"singular_values", values_of(values)}});
  }

  SvdOptions how;
  std::string out, out_u, out_vt, out_means, out_factors;
};

const Listed<SvdCommand> svd_command("svd", "The singular values of A, and their vectors");

}  // namespace
}  // namespace starla::cli
