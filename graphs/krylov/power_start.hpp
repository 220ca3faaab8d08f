#pragma once

#include "graphs/krylov/block_krylov.hpp"

namespace starla::core {

/// A start for largest_triplets, by subspace iteration from a random block. That takes more products than the Krylov
/// method, but its passes do not wait for the host, which takes longer than a GPU's product with a matrix of middle
/// size.
template <class T> class PowerStart {
 public:
  /// Takes the first two passes, and waits to see how the singular values fall.
  PowerStart(const Operator<T>& a, const TripletGoal& goal);

  /// Whether a few more passes reach the tolerance.
  bool has_falling_spectrum() const { return wanted_passes_ > 0; }
  /// Takes those. It gives no block if that has overflowed.
  TripletStart<T> finish();

 private:
  /// Returns the triangle that made the block nearly orthonormal.
  Tile<T> take_pass();

  const Operator<T>& a_;
  TripletStart<T> start_;
  Tile<Wide<T>> shift_;
  Index wanted_passes_ = 0;
};

}  // namespace starla::core
