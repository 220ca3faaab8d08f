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

/// A copy of what the slot holds, since the job of another thread may empty the slot at any time.
std::any factor_in(const std::shared_ptr<std::any>& slot);

template <class T> std::optional<KeptFactor<T>> kept_factor(const Operator<T>& a) {
  std::any kept = factor_in(a.factor_slot());
  return kept.has_value() ? std::optional(std::any_cast<KeptFactor<T>>(std::move(kept))) : std::nullopt;
}

/// A slot that forget_factors() will empty.
std::shared_ptr<std::any> new_factor_slot(std::any factor);
void forget_factors();
/// Before a factor of this size is made. It forgets all others where they would take a third of the host's budget.
void make_room_for_factor(double bytes);

}  // namespace starla::core
