// Chooses among the routes that work on a dense matrix in place: two-stage, Gram levels and Gram.
#pragma once

#include "graphs/svd/factors_check.hpp"
#include "graphs/svd/plan.hpp"

namespace starla::core {

struct DirectSvdGoal {
  Index count;  ///< of the singular triplets
  bool by_gram = false, wants_vectors = false;
  bool may_choose = false;  ///< whether the levels of Gram matrices may stand in for the two-stage one
};

/// The terms of the check of a decomposition, each over its rounding-error bound, and the ratio that they come to.
struct SvdRatios {
  double reconstruction, orthogonality_u, orthogonality_v;
  double worst = 0;
};

/// Whether a matrix whose tiles were chosen for another routine should be copied into those of the two-stage route.
bool is_worth_retiling_for_svd(Index tile_size, Index bytes, bool wants_vectors);

/// A matrix in 16 bits gives only its values, by the two-stage route.
template <class T> class DirectSvd {
 public:
  using Work = Arithmetic<T>;

  /// Throws unless the budgets hold the work.
  DirectSvd(Matrix<T> a, const DirectSvdGoal& goal);
  double multiply_adds() const;
  /// Uses up A, whose Frobenius norm this is. The factors are null unless vectors are wanted. It waits for the values.
  void run(long double norm, const Factors<Work>* factors);

  bool has_levels() const { return has_levels_; }
  /// As a result names it.
  const char* method() const { return goal_.by_gram ? "gram" : (has_levels_ ? "gram-levels" : "two-stage"); }
  /// In descending order. The route may have found more than were wanted.
  const std::vector<long double>& values() const { return values_; }
  std::vector<long double> wanted_values() const { return {values_.begin(), values_.begin() + goal_.count}; }
  std::vector<std::string> warnings() const;
  SvdRatios ratios(long double norm, const Factors<Work>& factors, const FactorsCheck<Work>& check,
                   std::uint64_t seed) const;

 private:
  Matrix<T> a_;
  DirectSvdGoal goal_;
  SvdPlan plan_;
  bool has_levels_;
  std::vector<long double> values_;
};

}  // namespace starla::core
