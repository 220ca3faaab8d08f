#include "graphs/krylov/randomized_svd.hpp"

#include <fmt/format.h>

#include "graphs/operators/centring.hpp"
#include "graphs/operators/dense.hpp"
#include "graphs/operators/direct.hpp"
#include "graphs/operators/exact.hpp"

namespace starla::core {

template <class T>
RandomizedSvd<T>::RandomizedSvd(OperatorPtr<T> a, const TripletGoal& goal, bool centres, Matrix<T> entries)
    : a_(std::move(a)),
      target_(centres ? centred(a_) : a_),
      goal_(goal),
      centres_(centres),
      entries_(std::move(entries)) {}

template <class T> void RandomizedSvd<T>::run() {
  if (centres_) measure_spread();
  if (spread_ && !spread_->is_estimate && is_swamped_by_means(spread_->norm)) try_to_centre_entries();
  triplets_ = largest_triplets(*target_, goal_);
  if (is_swamped_by_means(triplets_.values.back())) {
    if (try_to_centre_entries())
      triplets_ = largest_triplets(*target_, goal_);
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

// The largest residual over its tolerance, or over the rounding level where that is larger.
template <class T> double RandomizedSvd<T>::residual_ratio() const {
  const long double size = std::max(triplets_.values.front(), goal_.offset);
  const double scale = unit_scale<T>(size);
  Numbers values;
  for (const long double value : triplets_.values) values.emplace_back(static_cast<double>(value * scale));
  const auto rounding = static_cast<double>(size * scale) * epsilon<T> * std::sqrt(std::max(a_->rows(), a_->cols()));
  double worst = 0;
  for (const Op op : {Op::none, Op::adjoint}) {
    const bool is_plain = op == Op::none;
    const Vectors<T> errors = times(*target_, is_plain ? triplets_.v : triplets_.u, {op, scale});
    scale_columns({-1, 1}, is_plain ? triplets_.u : triplets_.v, values, errors);
    const Numbers squares = column_dots(errors, errors);
    for (Index k = 0; k < goal_.count; ++k) {
      const double ratio =
          error_ratio(std::sqrt(squares[k].real()), std::max(goal_.tolerance * values[k].real(), rounding));
      if (!(ratio <= worst) && !std::isnan(worst)) worst = ratio;
    }
  }
  return worst;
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
