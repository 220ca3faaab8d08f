#include "graphs/svd/direct.hpp"

#include <fmt/format.h>

#include "graphs/svd/gram.hpp"
#include "graphs/svd/gram_levels.hpp"
#include "graphs/svd/singular_values.hpp"
#include "graphs/svd/singular_vectors.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {

// Vectors gain more from their own tiles than a copy costs, where the host has ample room for it.
bool is_worth_retiling_for_svd(Index tile_size, Index bytes, bool wants_vectors) {
  return tile_size > tuning().largest_svd_tile || (wants_vectors && bytes < job().capacity().host_memory / 8);
}

template <class T>
DirectSvd<T>::DirectSvd(Matrix<T> a, const DirectSvdGoal& goal)
    : a_(std::move(a)),
      goal_(goal),
      plan_(a_.shape(), a_.tile_size(), sizeof(T), vector_kind<T>(goal.wants_vectors)),
      has_levels_(goal.may_choose && !is_16_bit<T> &&
                  suits_gram_levels(a_.shape(), is_complex<T>, goal.wants_vectors)) {
  if (goal.by_gram) {
    require_room({3 * a_.tile_bytes()});
    require_room_for_temporaries(volume(plan_.shape.cols, plan_.shape.cols, 4 * sizeof(T)), "the Gram matrix");
  } else {
    plan_.require_room();
  }
}

template <class T> double DirectSvd<T>::multiply_adds() const {
  const auto [m, n] = plan_.shape;
  return goal_.by_gram ? volume(n, n, 20 * n + (goal_.wants_vectors ? 2 * m : m / 2)) : plan_.multiply_adds();
}

template <class T> void DirectSvd<T>::run(long double norm, const Factors<Work>* factors) {
  if (!goal_.by_gram && !has_levels_ && factors == nullptr) {
    values_ = singular_values(a_, norm, plan_);
  } else if constexpr (!is_16_bit<T>) {
    const Index count = factors != nullptr ? goal_.count : plan_.shape.cols;
    if (goal_.by_gram)
      values_ = svd_by_gram(a_, norm, count, factors);
    else
      values_ =
          has_levels_ ? svd_by_gram_levels(a_, norm, count, factors) : singular_vectors(a_, norm, plan_, *factors);
  }
}

template <class T> std::vector<std::string> DirectSvd<T>::warnings() const {
  if (!goal_.by_gram || goal_.count == 0) return {};
  const long double limit = std::sqrt(epsilon<T>) * values_.front();
  const auto lost = std::ranges::count_if(wanted_values(), [&](long double value) { return value <= 4 * limit; });
  if (lost == 0) return {};
  return {fmt::format(
      "{} of the singular values lie near or under sqrt(eps) times the largest, {:.3g}, where the Gram route loses "
      "them and the orthogonality of their vectors; the two-stage method keeps both",
      lost, static_cast<double>(limit))};
}

template <class T>
SvdRatios DirectSvd<T>::ratios(long double norm, const Factors<Work>& factors, const FactorsCheck<Work>& check,
                               std::uint64_t seed) const {
  const std::vector<long double> values = wanted_values();
  const Index count = goal_.count;
  SvdRatios ratios{check.of(values, {factors.u.corner({a_.rows(), count}), factors.vt.corner({count, a_.cols()})}),
                   orthogonality_ratio(factors.u, Op::none, plan_.shape.rows, seed),
                   orthogonality_ratio(factors.vt, Op::adjoint, plan_.shape.rows, seed)};
  // The Gram route promises its derived factor only to ε times the condition number squared. That excuses its
  // orthogonality and, of fewer than all triplets, its product with Aᴴ. It never excuses A·V = U·Σ.
  const auto inverse_condition = static_cast<double>(count > 0 && norm > 0 ? values.back() / values.front() : 0);
  const double relief = goal_.by_gram ? inverse_condition * inverse_condition : 1;
  double of_adjoint = 0;
  if constexpr (!is_16_bit<T>) {
    if (goal_.by_gram && count < plan_.shape.cols)
      of_adjoint = std::exchange(ratios.reconstruction, image_ratio(a_, norm, values, factors, seed));
  }
  const bool is_tall = plan_.op == Op::none;
  ratios.worst =
      std::max({ratios.reconstruction, of_adjoint * inverse_condition, ratios.orthogonality_u * (is_tall ? relief : 1),
                ratios.orthogonality_v * (is_tall ? 1 : relief)});
  if (std::isnan(ratios.orthogonality_u + ratios.orthogonality_v)) ratios.worst = NAN;
  return ratios;
}

#define INSTANTIATE(T) template class DirectSvd<T>;
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)

}  // namespace starla::core
