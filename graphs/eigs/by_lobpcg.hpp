#pragma once

#include "graphs/krylov/smoothers.hpp"

namespace starla::core {

/// For a Hermitian A of this typical gain. A restart of the goal is one step. `preconditioning` gets what was used.
template <class T>
Eigenpairs<T> eigenpairs_by_lobpcg(const Operator<T>& a, long double gain, const EigenGoal& goal,
                                   Preconditioning& preconditioning);

}  // namespace starla::core
