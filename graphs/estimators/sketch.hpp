#pragma once

#include "graphs/estimators/estimate.hpp"

namespace starla::core {

/// Draws probes and multiplies them by A, scaled by a power of two that the first products choose.
template <class T> class Prober {
 public:
  Prober(OperatorPtr<T> a, const EstimateGoal& goal);

  Index order() const { return a_->rows(); }
  Index products() const { return products_; }
  double scale() const { return scale_; }
  /// The most probes to multiply at a time.
  Index batch() const { return batch_; }
  /// The most columns of a sketch.
  Index most_rank() const { return most_rank_; }

  Vectors<T> vectors(Index count) const { return {{order(), count}, block_rows_}; }
  void draw(const Vectors<T>& z);
  /// y := scale·op(A)·x.
  void multiply(Op op, const Vectors<T>& x, const Vectors<T>& y);

 private:
  OperatorPtr<T> a_;
  EstimateGoal goal_;
  Index batch_, most_rank_, block_rows_, drawn_ = 0, products_ = 0;
  double scale_ = 1;
};

/// Probes Ω, their products Y, an orthonormal basis Q of Y, and Z = op(A)·Q. It grows without a product wasted.
template <class T> class Sketch {
 public:
  using Small = HostMatrix<Wide<T>>;

  Sketch(Prober<T>& prober, Op op) : omega(prober.vectors(0)), y(omega), q(omega), z(omega), prober_(prober), op_(op) {}

  /// Extends Ω and Y to `rank` columns.
  void sample(Index rank);
  /// Extends Q and Z likewise.
  void complete();
  /// Unit columns, such that Q·(I − sᵢ·sᵢᴴ)·Qᴴ projects on Y without its column i. `r` is Qᴴ·Y.
  static Small leave_one_out(const Small& r);

  Vectors<T> omega, y, q, z;

 private:
  /// The new columns.
  static Vectors<T> extend(Vectors<T>& x, Index cols);

  Prober<T>& prober_;
  Op op_;
};

}  // namespace starla::core
