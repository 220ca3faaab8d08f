// Factors that stay with their operators, so that a solve, a determinant and an inverse share one.
#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

template <class T> struct KeptFactor {
  Factor<T> factor;
  Solver solver;
  Math math;
  std::vector<std::string> methods, warnings;  ///< that making it has logged
};

/// Null unless A has one.
template <class T> const KeptFactor<T>* kept_factor(const Operator<T>& a) {
  return std::any_cast<KeptFactor<T>>(a.factor_slot().get());
}

/// A slot that forget_factors() will empty.
std::shared_ptr<std::any> new_factor_slot(std::any factor);
void forget_factors();
/// Before a factor of this size is made. It forgets all others where they would take a third of the host's budget.
void make_room_for_factor(double bytes);

}  // namespace starla::core
