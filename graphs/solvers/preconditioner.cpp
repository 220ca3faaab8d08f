#include "graphs/solvers/preconditioner.hpp"

#include "graphs/operators/algebra.hpp"
#include "graphs/operators/shortcuts.hpp"

namespace starla::core {

template <class T> Preconditioner<T> precondition(const Operator<T>& a, const Request& request) {
  require_room_for_numbers(2 * a.rows(), "the preconditioner");
  Approximation<T> near{std::vector<double>(a.rows())};
  a.approximate(1, near);
  // A has a gain near 1. Woodbury's formula needs a diagonal well above the rounding errors of the rest.
  const double floor = near.roots.empty() ? 0 : 100 * epsilon<T> * std::sqrt(a.rows());
  Numbers diagonal;
  Numbers square_roots;
  for (const double entry : near.diagonal) {
    const double positive = std::max(std::abs(entry), floor);
    square_roots.push_back(std::sqrt(diagonal.emplace_back(positive > 0 ? positive : 1)));
  }
  std::vector<LowRank<T>> terms;
  terms.reserve(near.roots.size());
  for (const OperatorPtr<T>& root : near.roots) terms.push_back({root, adjoint(root)});
  near.roots.push_back(diagonal_operator<T>(std::move(square_roots)));
  return {woodbury(diagonal, terms, request), near.roots};
}

#define INSTANTIATE(T) template Preconditioner<T> precondition(const Operator<T>&, const Request&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
