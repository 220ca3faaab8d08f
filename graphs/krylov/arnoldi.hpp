#pragma once

#include <functional>

#include "graphs/operators/operator.hpp"

namespace starla::core {

/// y := A·x, for an A whose norm is far from overflow and underflow.
template <class T> using Apply = std::function<void(const Vectors<T>& x, const Vectors<T>& y)>;

/// Builds an orthonormal Q and an H with A·Q(:, 1…m) = Q(:, 1…m+1)·H. Its steps run without the host.
template <class T> class Arnoldi {
 public:
  /// With room for `steps` steps, which is at most the order.
  Arnoldi(Index order, Index block_rows, Index steps, std::uint64_t seed);

  Index steps() const { return basis_.cols() - 1; }
  const Vectors<T>& basis() const { return basis_; }
  /// Steps that found an invariant subspace, from 0. A random vector took the place of their result.
  const std::vector<Index>& breakdowns() const { return breakdowns_; }

  /// Makes a column of Q of `direction`, or of a random vector, orthonormal to the columns before.
  void start(Index column);
  void start(Index column, const Vectors<T>& direction);
  /// Takes the steps from column `first` up to `end`, waits for them, and sets those columns of H.
  void extend(const Apply<T>& apply, Index first, Index end, HostMatrix<Wide<T>>& h);
  /// The first columns of Q := Q·Z. The latest vector follows them, ready for extend().
  void restart(const HostMatrix<Wide<T>>& z);
  /// Makes room for more steps, and keeps the columns up to `last`.
  void enlarge(Index steps, Index block_rows, Index last);

 private:
  using Sums = std::vector<Tile<Wide<T>>>;
  void allocate(Index order, Index block_rows, Index steps);
  void orthonormalise(Index column, const Tile<Wide<T>>& coefficients);

  std::uint64_t seed_;
  Index draws_ = 0;
  std::vector<Index> breakdowns_;
  Vectors<T> basis_;
  Vectors<T> latest_, next_;  ///< apart from the basis, so that products depend on, and send, single vectors
  Tile<Wide<T>> h_;
  Sums first_, second_, unused_;  ///< one of each for a block of rows
};

/// How far a decomposition is from exact, in Frobenius norms.
struct ArnoldiErrors {
  double orthogonality;  ///< ‖I − QᴴQ‖
  double relation;       ///< ‖A·Q − Q·H‖ / ‖H‖
};
template <class T>
ArnoldiErrors arnoldi_errors(const Apply<T>& apply, const Vectors<T>& q, const HostMatrix<Wide<T>>& h);

}  // namespace starla::core
