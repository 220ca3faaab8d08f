// Singular values and eigenvalues by bisection on Sturm counts (Demmel and Kahan, 1990).
#pragma once

#include "graphs/band/bulge_chasing.hpp"
#include "graphs/base/vectors.hpp"

namespace starla::core {

struct BisectionPlan {
  explicit BisectionPlan(Index order);

  Index values_per_task;
};

/// The singular values divided by `bound`, which none may reach, in descending order. It waits for its tasks.
template <class T> std::vector<double> bisect(const CompactBand<T>& b, double bound, const BisectionPlan& plan);

/// The eigenvalues of a symmetric tridiagonal, by tasks that may not have run yet.
class PendingEigenvalues {
 public:
  /// Row k of `entries` has T(k, k) and T(k, k + 1). The values are found to so many binary digits.
  PendingEigenvalues(const HostMatrix<double>& entries, int digits, const BisectionPlan& plan);
  /// Waits for the tasks, and returns the values in ascending order.
  std::vector<double> get() const;

 private:
  int exponent_ = 0;
  Vectors<double> shares_;
};

}  // namespace starla::core
