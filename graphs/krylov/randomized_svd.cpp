#include "graphs/krylov/randomized_svd.hpp"

#include <fmt/format.h>

#include "graphs/base/temporaries.hpp"
#include "graphs/krylov/power_start.hpp"
#include "graphs/krylov/svd_costs.hpp"
#include "graphs/operators/centring.hpp"
#include "graphs/operators/dense.hpp"
#include "graphs/operators/direct.hpp"
#include "graphs/operators/exact.hpp"

namespace starla::core {

template <class T>
RandomizedSvd<T>::RandomizedSvd(OperatorPtr<T> a, const TripletGoal& goal, bool centres, Matrix<T> entries,
                                bool may_choose)
    : a_(std::move(a)),
      target_(centres ? centred(a_) : a_),
      goal_(goal),
      centres_(centres),
      may_choose_(may_choose),
      entries_(std::move(entries)) {}

template <class T> void RandomizedSvd<T>::run() {
  if (centres_) measure_spread();
  if (spread_ && !spread_->is_estimate && is_swamped_by_means(spread_->norm)) try_to_centre_entries();
  find_triplets();
  if (is_swamped_by_means(triplets_.values.back())) {
    if (try_to_centre_entries())
      find_triplets();
    else
      warnings_.emplace_back(
          "the columns' means are far larger than the smallest value, which has lost that many digits");
  }
  if (spread_ && spread_->is_estimate)
    spread_->norm = estimated_norm(*target_, triplets_.values, triplets_.v, goal_.seed);
  if (triplets_.unconverged > 0) {
    warnings_.push_back(fmt::format("only {} of {} singular triplets converged in {} passes",
                                    goal_.count - triplets_.unconverged, goal_.count, triplets_.passes));
  }
}

template <class T> void RandomizedSvd<T>::find_triplets() {
  // Passes of the Krylov method at the default tolerance: for a flat spectrum, for an unknown one, and after a start
  // that has converged. Where those are cheaper than the full SVD, little is lost even if they have to hand over to it.
  constexpr Index flat_passes = 24, usual_passes = 12, last_passes = 2;
  const Shape shape = a_->shape();
  const bool has_room = volume(shape.rows, shape.cols, 6 * sizeof(T)) <= static_cast<double>(room_for_temporaries());
  if (may_choose_ && has_room) goal_.affordable_passes = passes_for_full_svd<T>(shape, goal_.count);
  const auto affords = [&](Index passes) {
    return goal_.affordable_passes >= static_cast<double>(std::min(passes, goal_.most_passes));
  };
  triplets_ = {.has_given_up = true};
  if (triplet_block(shape, goal_.count) == std::min(shape.rows, shape.cols)) {
    if (affords(last_passes)) triplets_ = largest_triplets(*target_, goal_);
  } else if (a_->traits().has_entries && has_brief_products<T>(shape, goal_.count) &&
             goal_.most_passes >= flat_passes && affords(last_passes + 1)) {
    PowerStart<T> start(*target_, goal_);
    if (start.has_falling_spectrum() || affords(flat_passes))
      triplets_ = largest_triplets(*target_, goal_, start.finish());
  } else if (affords(usual_passes)) {
    triplets_ = largest_triplets(*target_, goal_);
  }
  if (triplets_.has_given_up) take_full_svd();
}

template <class T> void RandomizedSvd<T>::take_full_svd() {
  if (centres_) try_to_centre_entries();
  const Matrix<T>* const stored = stored_entries(*target_);
  const Matrix<T> a =
      stored != nullptr ? copy_as<T>(*stored, svd_vectors_tiling) : dense_form(*target_, svd_vectors_tiling);
  const Index count = goal_.count;
  const Factors<T> factors{{{a.rows(), count}, a.tile_size()}, {{count, a.cols()}, a.tile_size()}};
  DirectSvd<T> svd(a, {.count = count, .wants_vectors = true, .may_choose = true});
  svd.run(norms_of(a).squares.root(), &factors);
  method_ = (triplets_.passes > 0 ? "randomized+" : "") + std::string(svd.method());
  const Index block_rows = block_rows_for(*target_, count);
  triplets_ = {
      svd.wanted_values(), {}, {{a.rows(), count}, block_rows}, {{a.cols(), count}, block_rows}, triplets_.passes + 2};
  copy(factors.u, triplets_.u);
  copy(temporary_copy<T>(factors.vt, Op::adjoint), triplets_.v);
  triplets_.residuals = measure_residuals();
}

template <class T> void RandomizedSvd<T>::measure_spread() {
  spread_ = exact_spread(*a_);
  if (!spread_) spread_ = {column_means(*a_), 0, true};
  for (const Number mean : spread_->means)
    goal_.offset = std::hypot(goal_.offset, std::abs(mean) * std::sqrt(a_->rows()));
}

// Products with A lose the digits by which its means exceed its spread. Subtracting the means from the entries keeps
// those digits, but needs room for the entries.
template <class T> bool RandomizedSvd<T>::try_to_centre_entries() {
  if (entries_.bytes() == 0 && !has_room_for_direct(*a_)) return false;
  const Matrix<T> entries = entries_.bytes() > 0 ? entries_ : dense_form(*a_, operator_tiling);
  spread_ = centre_in_place(entries);
  target_ = dense_operator(entries, Kind::general);
  goal_.offset = 0;
  return true;
}

template <class T> void RandomizedSvd<T>::write(const Factors<T>& factors) const {
  copy(triplets_.u, factors.u);
  const Vectors<T>& v = triplets_.v;
  for (Index k = 0; k < v.blocks(); ++k) {
    const Region whole{v.rows_of(k), {0, v.cols()}};
    for (const Piece<T>& piece : pieces(factors.vt, whole.under(Op::adjoint)))
      submit({}, Copy<T>{{.op = Op::adjoint}}, cut(v[k], whole, piece.region.under(Op::adjoint)), piece.block);
  }
}

template <class T> std::vector<long double> RandomizedSvd<T>::measure_residuals() const {
  const double scale = unit_scale<T>(std::max(triplets_.values.front(), goal_.offset));
  Numbers values;
  for (const long double value : triplets_.values) values.emplace_back(static_cast<double>(value * scale));
  std::vector<long double> residuals(goal_.count);
  for (const Op op : {Op::none, Op::adjoint}) {
    const bool is_plain = op == Op::none;
    const Vectors<T> errors = times(*target_, is_plain ? triplets_.v : triplets_.u, {op, scale});
    scale_columns({-1, 1}, is_plain ? triplets_.u : triplets_.v, values, errors);
    const Numbers squares = column_dots(errors, errors);
    for (Index k = 0; k < goal_.count; ++k) {
      const long double own = std::sqrt(static_cast<long double>(squares[k].real())) / scale;
      residuals[k] = std::isnan(own) ? INFINITY : std::max(residuals[k], own);
    }
  }
  return residuals;
}

// The largest residual over its tolerance, or over the rounding level where that is larger.
template <class T> double RandomizedSvd<T>::residual_ratio() const {
  const long double size = std::max(triplets_.values.front(), goal_.offset);
  const long double rounding = size * epsilon<T> * std::sqrt(std::max(a_->rows(), a_->cols()));
  const std::vector<long double> residuals = measure_residuals();
  long double worst = 0;
  for (Index k = 0; k < goal_.count; ++k) {
    if (residuals[k] > 0)
      worst = std::max(worst, residuals[k] / std::max(goal_.tolerance * triplets_.values[k], rounding));
  }
  return static_cast<double>(worst);
}

template <class T> SvdRatios RandomizedSvd<T>::ratios(const Factors<T>& factors) const {
  const Index order = std::max(a_->rows(), a_->cols());
  SvdRatios ratios{residual_ratio(), orthogonality_ratio(factors.u, Op::none, order, goal_.seed),
                   orthogonality_ratio(factors.vt, Op::adjoint, order, goal_.seed)};
  ratios.worst = std::max({ratios.reconstruction, ratios.orthogonality_u, ratios.orthogonality_v});
  return ratios;
}

#define INSTANTIATE(T) template class RandomizedSvd<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
