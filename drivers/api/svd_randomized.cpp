#include <fmt/format.h>

#include "codelets/elementwise/copy.hpp"
#include "drivers/api/svd_internals.hpp"
#include "graphs/krylov/block_krylov.hpp"
#include "graphs/operators/centring.hpp"
#include "graphs/operators/dense.hpp"
#include "graphs/operators/direct.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/svd/factors_check.hpp"

namespace starla::detail {
namespace {

using core::Index;

template <class T> void write_factors(const core::Triplets<T>& triplets, const core::Factors<T>& factors) {
  core::copy(triplets.u, factors.u);
  for (Index k = 0; k < triplets.v.blocks(); ++k) {
    const core::Region whole{triplets.v.rows_of(k), {0, triplets.v.cols()}};
    for (const core::Piece<T>& piece : core::pieces(factors.vt, whole.under(core::Op::adjoint))) {
      core::submit({}, core::Copy<T>{{.op = core::Op::adjoint}},
                   core::cut(triplets.v[k], whole, piece.region.under(core::Op::adjoint)), piece.block);
    }
  }
}

/// The largest residual, from two more products, over its tolerance or the rounding level.
template <class T>
double residual_ratio(const core::Operator<T>& a, const core::Triplets<T>& triplets, const core::TripletGoal& goal) {
  const long double size = std::max(triplets.values.front(), goal.offset);
  const double scale = core::unit_scale<T>(size);
  core::Numbers values;
  for (const long double value : triplets.values) values.emplace_back(static_cast<double>(value * scale));
  const auto rounding = static_cast<double>(size * scale) * core::epsilon<T> * std::sqrt(std::max(a.rows(), a.cols()));
  double worst = 0;
  for (const core::Op op : {core::Op::none, core::Op::adjoint}) {
    const bool is_plain = op == core::Op::none;
    const core::Vectors<T> errors = core::times(a, is_plain ? triplets.v : triplets.u, {op, scale});
    core::scale_columns({-1, 1}, is_plain ? triplets.u : triplets.v, values, errors);
    const core::Numbers squares = core::column_dots(errors, errors);
    for (Index k = 0; k < goal.count; ++k) {
      const double residual = std::sqrt(squares[k].real());
      const double ratio = residual == 0 ? 0 : residual / std::max(goal.tolerance * values[k].real(), rounding);
      if (!(ratio <= worst) && !std::isnan(worst)) worst = ratio;
    }
  }
  return worst;
}

}  // namespace

template <class T>
Svd randomized_svd(const Internals::Owner& runtime, const core::OperatorPtr<T>& a, Index count,
                   const SvdOptions& wanted, const Options& options, const core::Matrix<T>& own) {
  std::vector<std::string> warnings;
  core::TripletGoal goal{count, tolerance_for(wanted.tolerance, core::default_estimate_tolerance), wanted.max_passes,
                         math_for(options, io::precision_for<T>, warnings), options.seed};
  Svd result;
  core::Factors<T> factors;
  Operands operands = operands_of(*a);
  if (wanted.vectors || options.check) {
    factors = allocate_factors<T>(runtime, factor_shapes(wanted, a->shape(), count), {}, result);
    operands.output(factors.u).output(factors.vt);
  }
  core::OperatorPtr<T> target = wanted.center ? core::centred(a) : a;
  core::Triplets<T> triplets;
  std::optional<core::Spread> spread;
  result.report = operands.run("randomized", options, 0, [&] {
    if (wanted.center) {
      spread = core::exact_spread(*a);
      const core::Numbers means = spread ? spread->means : core::column_means(*a);
      for (const core::Number mean : means)
        goal.offset = std::hypot(goal.offset, std::abs(mean) * std::sqrt(a->rows()));
      if (!spread) spread = {means, 0, true};
    }
    // Products with A lose the digits by which its means exceed its spread, so those come off the entries first.
    const auto centre_entries = [&] {
      if (own.bytes() == 0 && !core::has_room_for_direct(*a)) return false;
      const core::Matrix<T> entries = own.bytes() > 0 ? own : core::dense_form(*a, core::operator_tiling);
      spread = core::centre_in_place(entries);
      target = core::dense_operator(entries, core::Kind::general);
      goal.offset = 0;
      return true;
    };
    const auto is_swamped = [&](long double size) { return goal.offset * std::sqrt(core::epsilon<T>) > size; };
    if (spread && !spread->is_estimate && is_swamped(spread->norm)) centre_entries();
    triplets = core::largest_triplets(*target, goal);
    if (is_swamped(triplets.values.back())) {
      if (centre_entries())
        triplets = core::largest_triplets(*target, goal);
      else
        warnings.emplace_back(
            "the columns' means are far larger than the smallest value, which has lost that many digits");
    }
    if (spread && spread->is_estimate)
      spread->norm = core::estimated_norm(*target, triplets.values, triplets.v, goal.seed);
    if (result.u) write_factors(triplets, factors);
  });
  detail::append(result.report.warnings, warnings);

  result.values = rounded_values(triplets.values, io::precision_for<T>);
  result.residuals.assign(triplets.residuals.begin(), triplets.residuals.end());
  result.passes = triplets.passes;
  result.converged = triplets.unconverged == 0;
  if (!result.converged) {
    result.report.warnings.push_back(fmt::format("only {} of {} singular triplets converged in {} passes",
                                                 count - triplets.unconverged, count, triplets.passes));
  }
  if (spread) explain(*spread, a->rows(), result);
  if (options.check) {
    const Index order = std::max(a->rows(), a->cols());
    const Svd::Ratios& ratios = result.ratios.emplace(
        Svd::Ratios{residual_ratio(*target, triplets, goal),
                    core::orthogonality_ratio(factors.u, core::Op::none, order, options.seed),
                    core::orthogonality_ratio(factors.vt, core::Op::adjoint, order, options.seed)});
    result.report.check = Check{std::max({ratios.reconstruction, ratios.orthogonality_u, ratios.orthogonality_v})};
  }
  if (!wanted.vectors) result.u = std::nullopt;
  if (!wanted.vectors) result.vt = std::nullopt;
  return result;
}

#define INSTANTIATE(T)                                                                                        \
  template Svd randomized_svd(const Internals::Owner&, const core::OperatorPtr<T>&, Index, const SvdOptions&, \
                              const Options&, const core::Matrix<T>&);
INSTANTIATE(float)
INSTANTIATE(double)
INSTANTIATE(core::Complex<float>)
INSTANTIATE(core::Complex<double>)

}  // namespace starla::detail
