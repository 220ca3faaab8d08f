#pragma once

#include "graphs/krylov/eigenpairs.hpp"

namespace starla::core {

/// z := about A⁻¹·r. It may overwrite r.
template <class T> using Precondition = std::function<void(const Vectors<T>& r, const Vectors<T>& z)>;

/// Locally optimal block preconditioned CG for the extreme eigenpairs of a Hermitian scale·A. Every call waits.
///
/// The basis holds the Ritz vectors, their last steps and the preconditioned residuals. The first two are kept
/// orthonormal, and directions that rounding hides are dropped, so a basis that turns singular does no harm.
template <class T> class Lobpcg {
 public:
  /// `start` must have full rank. Without a preconditioner, the residuals serve as they are.
  Lobpcg(const Operator<T>& a, double scale, const Vectors<T>& start, Score score, Precondition<T> precondition);

  void step();
  /// Starts again from the Ritz vectors, without the rounding errors that their products have gathered.
  void refresh();

  /// Best first.
  const std::vector<double>& values() const { return values_; }
  Vectors<T> vectors() const { return basis_.columns(0, block_); }
  std::vector<double> residual_norms() const;
  /// The largest magnitude of any Ritz value so far.
  double norm() const { return norm_; }
  Index products() const { return products_; }

 private:
  Vectors<T> residuals() const;
  void multiply(Index first, Index count);
  void rayleigh_ritz(Index size);

  const Operator<T>& a_;
  double scale_, norm_ = 0;
  Score score_;
  Precondition<T> precondition_;
  Index block_, steps_ = 0, products_ = 0;  ///< `steps_` columns follow the Ritz vectors
  Vectors<T> basis_, images_;
  std::vector<double> values_;
};

}  // namespace starla::core
