#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

struct TripletGoal {
  Index count;
  double tolerance;  ///< of a residual over its value
  Index most_passes;
  std::uint64_t seed;
  long double offset = 0;  ///< the size of what cancels in the products, and so adds to their rounding errors
  double affordable_passes = INFINITY;  ///< It gives up once it predicts that it needs more than so many further ones.
};

/// The columns of the block in one pass.
Index triplet_block(Shape a, Index count);

template <class T> struct TripletStart {
  Vectors<T> block;  ///< on the shorter side of A, with columns of length 1 or less; without it, a random one
  Index passes = 0;
  bool is_converged = false;  ///< probably, so that it pays to judge the triplets at once
};

template <class T> struct Triplets {
  std::vector<long double> values;
  std::vector<long double> residuals;  ///< the larger of ‖A·v − σ·u‖ and ‖Aᴴ·u − σ·v‖, by the recurrence
  Vectors<T> u, v;
  Index passes = 0;
  Index unconverged = 0;
  bool has_given_up = false;
};

/// The largest singular triplets, by block Golub-Kahan with thick restarts. It waits.
///
/// Each pass over A is one product with a block. Both sides are orthonormalised, so small values are not squared away.
template <class T>
Triplets<T> largest_triplets(const Operator<T>& a, const TripletGoal& goal, const TripletStart<T>& start = {});

}  // namespace starla::core
