#pragma once

#include "graphs/krylov/block_krylov.hpp"
#include "graphs/svd/direct.hpp"

namespace starla::core {

/// The largest singular triplets of an operator, or of the operator with each column's mean subtracted.
template <class T> class RandomizedSvd {
 public:
  /// `entries` are those of A if they may be overwritten, and otherwise empty. One that `may_choose` takes the
  /// full SVD where that is predicted to be faster.
  RandomizedSvd(OperatorPtr<T> a, const TripletGoal& goal, bool centres, Matrix<T> entries, bool may_choose);
  /// It waits.
  void run();
  /// Submits the tasks that copy the vectors into U and Vᴴ.
  void write(const Factors<T>& factors) const;

  const std::string& method() const { return method_; }
  const Triplets<T>& triplets() const { return triplets_; }
  /// The means and the spread of the columns, if they were centred.
  const std::optional<Spread>& spread() const { return spread_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  /// Takes two more products.
  SvdRatios ratios(const Factors<T>& factors) const;

 private:
  void find_triplets();
  void take_full_svd();
  void measure_spread();
  bool is_swamped_by_means(long double size) const { return goal_.offset * std::sqrt(epsilon<T>) > size; }
  bool try_to_centre_entries();
  /// The larger of ‖A·v − σ·u‖ and ‖Aᴴ·u − σ·v‖ for each triplet.
  std::vector<long double> measure_residuals() const;
  double residual_ratio() const;

  OperatorPtr<T> a_, target_;  ///< the target is A, centred if that was asked for
  TripletGoal goal_;
  bool centres_, may_choose_;
  Matrix<T> entries_;
  std::string method_ = "randomized";
  Triplets<T> triplets_;
  std::optional<Spread> spread_;
  std::vector<std::string> warnings_;
};

}  // namespace starla::core
