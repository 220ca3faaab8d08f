// A residual at the rounding level of ‖A‖ proves nothing of an eigenvalue that is smaller, or ill-conditioned.
#pragma once

#include "graphs/eigs/by_rule.hpp"

namespace starla::core {

template <class T> struct SecondLook {
  std::optional<RuledPairs<T>> better;
  const char* method = "";  ///< that found those
  std::string warning;      ///< empty unless a value is still in doubt
};

/// With `may_improve`, doubtful values of an operator that is not Hermitian are computed again after balancing.
template <class T>
SecondLook<T> second_look(const OperatorPtr<T>& a, long double gain, const EigenGoal& goal, const Eigenpairs<T>& found,
                          bool may_improve);

/// The warning alone, for values from rules.
template <class T> std::string doubt_about(const Operator<T>& a, const EigenGoal& goal, const RuledPairs<T>& found);

}  // namespace starla::core
