#pragma once

#include "graphs/krylov/block_krylov.hpp"
#include "graphs/svd/direct.hpp"

namespace starla::core {

/// The largest singular triplets of an operator, or of the operator with each column's mean subtracted.
template <class T> class RandomizedSvd {
 public:
  /// `entries` are those of A if they may be overwritten, and otherwise empty.
  RandomizedSvd(OperatorPtr<T> a, const TripletGoal& goal, bool centres, Matrix<T> entries);
  /// It waits.
  void run();
  /// Submits the tasks that copy the vectors into U and Vᴴ.
  void write(const Factors<T>& factors) const;

  const Triplets<T>& triplets() const { return triplets_; }
  /// The means and the spread of the columns, if they were centred.
  const std::optional<Spread>& spread() const { return spread_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  /// Takes two more products.
  SvdRatios ratios(const Factors<T>& factors) const;

 private:
  void measure_spread();
  bool is_swamped_by_means(long double size) const { return goal_.offset * std::sqrt(epsilon<T>) > size; }
  bool try_to_centre_entries();
  double residual_ratio() const;

  OperatorPtr<T> a_, target_;  ///< the target is A, centred if that was asked for
  TripletGoal goal_;
  bool centres_;
  Matrix<T> entries_;
  Triplets<T> triplets_;
  std::optional<Spread> spread_;
  std::vector<std::string> warnings_;
};

}  // namespace starla::core
