// What a right answer to a dense Hermitian eigenproblem is, whichever route computes it.
#pragma once

#include "graphs/base/norms.hpp"
#include "graphs/eigh/eigh.hpp"

namespace starla::core {

enum class RefineWhen { graded, always };

/// Solves A·x = λ·x or A·x = λ·B·x, and refines the small eigenpairs if the problem is graded. Its steps wait.
template <class T> class EighSolver {
 public:
  /// A has both triangles, and is used up.
  EighSolver(const Matrix<T>& a, const SymmetryNorms& found, RefineWhen refinement = RefineWhen::graded)
      : a_(a), found_(found), refinement_(refinement) {}

  /// Makes it a pencil, from B's Cholesky factor and B's diagonal: A := L⁻¹·A·L⁻ᴴ. It gives the norms of that.
  Norms reduce_by(const Matrix<T>& l, const Numbers& diagonal);
  /// The plan must outlive the solver.
  void solve(const EighPlan& plan);

  const std::vector<long double>& values() const { return values_; }
  bool is_from_one_task() const { return system_->is_from_one_task(); }
  bool is_refined() const { return original_.has_value(); }
  bool has_lost_rows() const { return has_lost_rows_; }
  /// X := the vectors from `first` on, if the plan has vectors or the pairs were refined. It can be called once. For
  /// all of them, X may be A.
  void write_vectors(Index first, const Matrix<T>& x);

 private:
  void write_unrefined_vectors(Index first, const Matrix<T>& x);

  Matrix<T> a_;
  SymmetryNorms found_;
  RefineWhen refinement_;
  Matrix<T> l_;
  std::optional<Matrix<T>> original_;
  std::optional<EighPlan> plan_for_refinement_;
  std::optional<HermitianEigensystem<T>> system_;
  std::vector<long double> values_;
  bool has_lost_rows_ = false;
};

/// All eigenvalues of a Hermitian A, or of its pencil with a positive definite B, in ascending order. A := their
/// vectors, and B is used up. B may have no rows. It waits.
template <class T>
std::vector<long double> eigh_in_place(const Matrix<T>& a, const Matrix<T>& b, RefineWhen refinement);

}  // namespace starla::core
