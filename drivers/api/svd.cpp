#include "starla/svd.hpp"

#include "drivers/api/job.hpp"
#include "graphs/svd/singular_values.hpp"
#include "graphs/svd/values_check.hpp"

namespace starla {
namespace {

/// To the digits of T's arithmetic, but with the range of FP64.
template <class T> double rounded(long double value) {
  int exponent = 0;
  const auto significand = static_cast<core::Real<T>>(std::frexp(value, &exponent));
  const double result = std::ldexp(static_cast<double>(significand), exponent);
  if (!std::isfinite(result)) throw Error(Error::Kind::numerical, "the largest singular value overflows f64");
  return result;
}

template <class T> SingularValues compute(const core::Matrix<T>& a, const std::string& name, const Options& options) {
  const core::SvdPlan plan(a.shape(), a.tile_size(), sizeof(T));
  core::require_room(plan.footprint());
  core::Runtime& runtime = core::runtime();
  if (runtime.capacity().gpus == 0) {
    runtime.guard([&] { runtime.host_memory().require(static_cast<double>(plan.largest_workspace()), "the SVD"); });
  }
  const core::Findings entries = core::survey(a);
  detail::require_finite(entries, name, io::precision_for<T>);
  const long double norm = entries.squares.root();
  std::optional<core::ValuesCheck<T>> check;
  if (options.check) check.emplace(a, norm, options.seed);

  std::vector<long double> values;
  SingularValues result;
  result.report =
      detail::Operands().input(a).run("two-stage", options, core::arithmetic_cost<T>(plan.multiply_adds()).flops,
                                      [&] { values = core::singular_values(a, norm, plan); });
  detail::note_strict(options, "singular values", result.report);
  if (check) result.report.check = Check{check->of(values)};
  for (const long double value : values) result.values.push_back(rounded<T>(value));
  return result;
}

}  // namespace

SingularValues singular_values(Matrix a, const Options& options) {
  const auto& data = detail::Internals::of(a);
  return detail::call(data.runtime, [&] {
    return std::visit(
        [&]<class T>(const core::Matrix<T>& tiles) {
          const bool has_long_tiles = !data.given_tile && tiles.tile_size() > 4096;
          if (has_long_tiles) detail::retile(a, core::svd_tiling(tiles.shape(), sizeof(T), {}));
          return compute(tiles, data.name, options);
        },
        data.tiles);
  });
}

}  // namespace starla
