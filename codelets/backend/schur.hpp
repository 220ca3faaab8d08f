// Small eigenproblems on the host, in FP64. W is double or Complex<double>.
#pragma once

#include <complex>
#include <functional>

#include "codelets/backend/host_matrix.hpp"

namespace starla::core {

using Eigenvalue = std::complex<double>;
/// Higher is better.
using Score = std::function<double(Eigenvalue)>;

/// H = Z·T·Zᴴ. T is triangular, but for a 2 × 2 block at each complex pair of a real H.
template <class W> struct Schur {
  /// A Hermitian H is read from its lower triangle, and gives a diagonal T.
  Schur(HostMatrix<W> h, bool hermitian);

  /// Brings the `count` best values to the front, in their order.
  void sort(const Score& score, Index count);

  /// In the order of T. Of a pair, the one with a positive imaginary part comes first.
  std::vector<Eigenvalue> values() const;
  /// `count`, or one more where that would split a pair.
  Index whole(Index count) const;
  /// Unit eigenvectors of T. A pair takes two columns: the real and the imaginary part of its first vector.
  HostMatrix<W> eigenvectors() const;

  HostMatrix<W> t, z;
  bool is_diagonal;
};

/// Permutes and scales A in place, as `gebal`, so that its eigenvalues are better conditioned.
template <class W> struct Balancing {
  explicit Balancing(HostMatrix<W>& a);
  /// Takes eigenvectors back to those of the given A, as `gebak`.
  void undo(HostMatrix<W>& vectors) const;

  int low = 0, high = 0;
  std::vector<double> scales;
};

/// The eigenvalues after each entry a has moved by absolute + relative·|a|, with a random sign.
template <class W> std::vector<Eigenvalue> perturbed_values(HostMatrix<W> a, double absolute, double relative);
double distance_to_nearest(const std::vector<Eigenvalue>& values, Eigenvalue from);

}  // namespace starla::core
