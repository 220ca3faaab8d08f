#include "drivers/api/svd_internals.hpp"
#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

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

}  // namespace

void run_svd(const Arguments& arguments) {
  SvdOptions wanted = arguments.svd;
  wanted.method = static_cast<SvdMethod>(arguments.method);
  wanted.tolerance = arguments.tolerance;
  wanted.vectors = wanted.vectors || !arguments.out_vectors.empty() || !arguments.out_vt.empty();
  if (!arguments.out_means.empty() && !wanted.center) throw Error(Error::Kind::input, "--out-means needs --center");
  const core::Tiling tiling = detail::svd_tiling_for(wanted);

  Run run(arguments);
  Inputs& inputs = run.inputs();
  if (const auto shape = inputs.stored_shape(0)) detail::svd_count(wanted, *shape, arguments.inputs[0]);
  std::optional<Operator> lazy;
  if (detail::svd_method(wanted) == SvdMethod::randomized && !inputs.is_dense(0)) lazy = inputs.op(0);
  const Svd result = run.compute([&](const Options& options) {
    return lazy ? svd(*lazy, wanted, options) : svd(inputs.matrix(0, tiling), wanted, options);
  });
  if (!result.converged) run.fail_at_the_end("not all singular triplets converged; raise --tol or --max-passes");
  if (result.u) run.save(*result.u, arguments.out_vectors);
  if (result.vt) run.save(*result.vt, arguments.out_vt);
  if (result.centring) run.save(result.centring->means, arguments.out_means);
  run.save(std::vector<std::complex<double>>(result.values.begin(), result.values.end()), arguments.out);
  run.finish(keys_of(result));
}

}  // namespace starla::cli
