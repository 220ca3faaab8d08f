// The Hermitian eigenproblem, on the stages of the SVD.
#pragma once

#include "graphs/dc/band_vectors.hpp"
#include "graphs/eigh/plan.hpp"
#include "graphs/qr/block_reflectors.hpp"

namespace starla::core {

/// All values are found first, so that the caller can choose the vectors by them.
template <class T> class HermitianEigensystem {
 public:
  /// It reads the lower triangle of A, destroys A, and waits. `norm` is near its Frobenius norm.
  HermitianEigensystem(const Matrix<T>& a, long double norm, const EighPlan& plan);

  /// Ascending. They are extended, since they may exceed the range of the entries.
  const std::vector<long double>& values() const { return values_; }
  /// False also where that task's result has failed its test, and the two stages have taken over.
  bool is_from_one_task() const { return whole_ || (plan_.is_one_task && plan_.order == 0); }
  /// X := the vectors from `first` on, for a plan that has vectors. It can be called once. For all of them, X may be A.
  void write_vectors(Index first, const Matrix<T>& x);

 private:
  std::optional<std::vector<double>> in_one_task(const Matrix<T>& a);
  std::vector<double> in_two_stages(const Matrix<T>& a);
  std::vector<double> divide_and_conquer(HostMatrix<double> band, const Tile<T>& phases);

  const EighPlan& plan_;
  std::vector<long double> values_;
  std::optional<Tile<T>> whole_;  ///< the vectors of the one task
  BlockReflectors<T> q1_;
  ChaseReflectors<T> q2_;
  std::optional<BandVectors<T>> band_vectors_;
};

/// All values and the vectors of the `count` largest, for the methods that need them on their way.
template <class T> struct LargestEigenpairs {
  /// It reads the lower triangle of A, destroys A, and waits for the values.
  LargestEigenpairs(const Matrix<T>& a, Index count);

  std::vector<long double> values;  ///< ascending
  Matrix<T> vectors;                ///< in the same order
};

}  // namespace starla::core
