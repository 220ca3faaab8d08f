#include "graphs/eigs/by_rule.hpp"

#include <numeric>

#include "graphs/operators/exact.hpp"

namespace starla::core {

template <class T> double residual_of(const Operator<T>& a, Number value, const Numbers& x) {
  const Numbers y = times(a, x);
  SquareSum squares;
  for (Index i = 0; i < a.rows(); ++i) squares.add(from_number(y[i] - value * x[i]));
  return static_cast<double>(squares.root());
}

template <class T> std::optional<RuledPairs<T>> eigenpairs_by_rule(const Operator<T>& a, const EigenGoal& goal) {
  const std::optional<Eigensystem<T>> system = eigensystem_by_rule(a);
  return system ? std::optional(best_pairs(a, *system, goal)) : std::nullopt;
}

template <class T> RuledPairs<T> best_pairs(const Operator<T>& a, const Eigensystem<T>& system, const EigenGoal& goal) {
  require_room_for_numbers(a.rows() * goal.count / 2, "the eigenvectors");
  const Numbers& values = system.values;
  const Score score = score_for(goal.which);
  std::vector<Index> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  const auto key = [&](Index k) { return std::tuple(-score(values[k]), -values[k].imag(), k); };
  std::ranges::partial_sort(order, order.begin() + goal.count, {}, key);
  double norm = 0;
  for (const Number value : values) norm = std::max(norm, std::abs(value));

  RuledPairs<T> pairs{.vectors = HostMatrix<Complex<Real<T>>>({a.rows(), goal.count})};
  for (Index k = 0; k < goal.count; ++k) {
    const Number value = pairs.values.emplace_back(values[order[k]]);
    const Numbers x = system.vector(order[k]);
    pairs.vectors.paste(0, k, HostMatrix<Complex<Real<T>>>::column_of(x).view());
    pairs.residuals.push_back(residual_of(a, value, x));
    pairs.bounds.push_back(residual_bound<T>(goal, value, norm));
  }
  return pairs;
}

#define INSTANTIATE(T)                                                                            \
  template double residual_of(const Operator<T>&, Number, const Numbers&);                        \
  template RuledPairs<T> best_pairs(const Operator<T>&, const Eigensystem<T>&, const EigenGoal&); \
  template std::optional<RuledPairs<T>> eigenpairs_by_rule(const Operator<T>&, const EigenGoal&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
