#pragma once

#include "codelets/backend/schur.hpp"
#include "graphs/krylov/arnoldi.hpp"

namespace starla::core {

/// Which eigenvalues of which operator to find.
template <class T> struct Search {
  Apply<T> apply;
  bool hermitian;
  Index count;
  Score score;
  /// The residual under which a value counts as found, given the largest norm of a product so far.
  std::function<double(Eigenvalue, double norm)> bound;
};

/// Stewart's restarted Arnoldi method, which for a Hermitian operator is thick-restart Lanczos.
///
/// A Krylov space holds one vector of each eigenspace. So converged values are locked, and the search starts
/// again from a random vector, until it brings up nothing better. That finds every copy of a repeated value.
template <class T> class KrylovSchur {
 public:
  /// The process must have been started at its first column.
  KrylovSchur(Arnoldi<T>& process, Search<T> search);

  /// Fills the basis and solves the projected problem.
  void expand();
  /// After expand(): shrinks the basis to its best part, and tells whether the search is over.
  bool contract();
  /// After a contract() that was not the last.
  void enlarge(Index steps, Index block_rows);
  /// In place of a contract(): takes the best values as they are, and tells whether the search was over anyway.
  bool give_up();

  /// The values that are not locked, best first, and their vectors in the basis, as of expand().
  const Schur<Wide<T>>& active() const { return active_; }
  /// The locked values, best first. Their Schur vectors are the first columns of the basis.
  const Schur<Wide<T>>& found() const { return found_; }
  /// The locked values with their couplings to the next best ones, as of the last locking.
  const HostMatrix<Wide<T>>& projection() const { return projection_; }
  double norm() const { return norm_; }
  /// The residual of the span of the first `count` active vectors.
  double residual(Index count) const;

 private:
  using Small = HostMatrix<Wide<T>>;
  Index locked() const { return found_.t.rows(); }
  Index newcomers() const;
  bool have_converged(Index count) const;
  bool brings_nothing_better() const;
  /// The projected matrix and its basis, for the locked vectors and the first `count` active ones.
  std::pair<Small, Small> truncated(Index count) const;
  void lock(Index count);

  Arnoldi<T>& process_;
  Search<T> search_;
  Small h_, last_row_, projection_;
  Schur<Wide<T>> active_, found_;
  Index kept_ = 0;
  double norm_ = 0;
};

}  // namespace starla::core
