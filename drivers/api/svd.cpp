#include <fmt/format.h>

#include "drivers/api/svd_internals.hpp"
#include "graphs/operators/dense.hpp"
#include "graphs/svd/plan.hpp"

namespace starla {

using detail::Internals;

SvdMethod detail::svd_method(const SvdOptions& wanted) {
  SvdMethod method = wanted.method;
  if (method == SvdMethod::automatic) method = wanted.rank ? SvdMethod::randomized : SvdMethod::two_stage;
  if (method == SvdMethod::randomized && !wanted.rank)
    throw Error(Error::Kind::input, "the randomized method needs a rank");
  if (method != SvdMethod::randomized && wanted.tolerance)
    throw Error(Error::Kind::input, "a tolerance is for the randomized method alone");
  if (wanted.full_matrices && (method != SvdMethod::two_stage || wanted.rank))
    throw Error(Error::Kind::input, "full matrices are for the two-stage method alone, without a rank");
  if (wanted.max_passes < 2)
    throw Error(Error::Kind::input, fmt::format("it takes at least 2 passes, not {}", wanted.max_passes));
  return method;
}

core::Index detail::svd_count(const SvdOptions& wanted, core::Shape shape, const std::string& name) {
  const core::Index order = std::min(shape.rows, shape.cols);
  if (wanted.rank && (*wanted.rank < 1 || *wanted.rank > order)) {
    throw Error(Error::Kind::input, fmt::format("the rank must lie between 1 and {} for {}, which is {}x{}, and is {}",
                                                order, name, shape.rows, shape.cols, *wanted.rank));
  }
  return wanted.rank.value_or(order);
}

core::Tiling detail::svd_tiling_for(const SvdOptions& wanted) {
  switch (svd_method(wanted)) {
    case SvdMethod::randomized: return core::operator_tiling;
    case SvdMethod::gram: return core::product_tiling;
    default: return wanted.vectors ? core::svd_vectors_tiling : core::svd_tiling;
  }
}

std::vector<double> detail::rounded_values(const std::vector<long double>& values, Precision precision,
                                           const char* what) {
  const bool is_wide = precision == Precision::f64 || precision == Precision::c128;
  std::vector<double> all;
  for (const long double value : values) {
    int exponent = 0;
    const auto significand = static_cast<double>(std::frexp(value, &exponent));
    all.push_back(std::ldexp(is_wide ? significand : static_cast<float>(significand), exponent));
    if (!std::isfinite(all.back())) throw Error(Error::Kind::numerical, fmt::format("{} overflows f64", what));
  }
  return all;
}

void detail::explain(const core::Spread& spread, core::Index samples, Svd& result) {
  Svd::Centring& centring = result.centring.emplace(Svd::Centring{spread.means});
  for (const long double value : result.values) {
    centring.explained_variance.push_back(static_cast<double>(value * value / std::max<core::Index>(samples - 1, 1)));
    const long double share = spread.norm > 0 ? std::min(value / spread.norm, 1.0L) : 0;
    centring.explained_variance_ratio.push_back(static_cast<double>(share * share));
  }
  if (spread.is_estimate)
    result.report.warnings.emplace_back("the total variance behind the ratios is an estimate, from 256 random probes");
}

static Svd dense_svd(const Matrix& a, const SvdOptions& svd, const Options& options,
                     const detail::SvdDestinations& to) {
  if (detail::svd_method(svd) != SvdMethod::randomized) return detail::direct_svd(a, svd, options, to);
  const auto& data = Internals::of(a);
  const core::Index count = detail::svd_count(svd, {a.rows(), a.cols()}, data.name);
  detail::validate(a, core::operator_tiling);
  const auto compute = [&]<class T>(const core::Matrix<T>& tiles) {
    core::Matrix<core::Arithmetic<T>> own;
    if constexpr (!core::is_16_bit<T>) own = tiles;
    return detail::randomized_svd(data.runtime, core::dense_operator(tiles, core::Kind::general), count, svd, options,
                                  own);
  };
  return std::visit(compute, detail::tiles_of(a));
}

Svd svd(Matrix a, const SvdOptions& svd, const Options& options) {
  if (Internals::of(a).is_sparse() && detail::svd_method(svd) == SvdMethod::randomized) {
    detail::svd_count(svd, {a.rows(), a.cols()}, Internals::of(a).name);
    return starla::svd(Operator(std::move(a)), svd, options);
  }
  return detail::call(Internals::of(a).runtime, detail::Presence(a, options),
                      [&] { return dense_svd(a, svd, options, {}); });
}

Svd svd_into(Matrix a, const ArrayView& u, const ArrayView& vt, const SvdOptions& svd, const Options& options) {
  return detail::call(Internals::of(a).runtime, detail::Presence(a, options), [&] {
    SvdOptions wanted = svd;
    wanted.vectors = true;
    const bool is_direct = detail::svd_method(wanted) != SvdMethod::randomized;
    const core::Index count = detail::svd_count(svd, {a.rows(), a.cols()}, Internals::of(a).name);
    const Precision precision = working_precision(a.precision());
    const auto shapes = detail::factor_shapes(svd, {a.rows(), a.cols()}, count);
    const detail::SvdDestinations to{{u, shapes[0], precision, {&a}}, {vt, shapes[1], precision, {&a}}};
    Svd result = dense_svd(a, wanted, options, to);
    if (!is_direct || !to.are_early()) {
      result.u->copy_to(u);
      result.vt->copy_to(vt);
    }
    result.u = std::nullopt;
    result.vt = std::nullopt;
    return result;
  });
}

Svd svd(const Operator& a, const SvdOptions& svd, const Options& options) {
  const auto& data = Internals::of(a);
  const core::Index count = detail::svd_count(svd, {a.rows(), a.cols()}, data.name);
  return detail::call(a, [&]<class T>(const core::Operator<T>& typed) {
    Svd result = detail::svd_method(svd) == SvdMethod::randomized
                     ? detail::randomized_svd(data.runtime, detail::core_of<T>(a), count, svd, options)
                     : starla::svd(Internals::dense(a, svd.tile, detail::svd_tiling_for(svd)), svd, options);
    typed.list_warnings(result.report.warnings);
    return result;
  });
}

}  // namespace starla
