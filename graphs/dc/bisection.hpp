// Singular values by bisection on Sturm counts (Demmel and Kahan, 1990).
#pragma once

#include "graphs/band/band_to_bidiagonal.hpp"

namespace starla::core {

struct BisectionPlan {
  explicit BisectionPlan(Index order);

  Index values_per_task;
};

/// Descending, and over `bound`, which none may reach. It waits.
template <class T> std::vector<double> bisect(const Bidiagonal<T>& b, double bound, const BisectionPlan& plan);

}  // namespace starla::core
