// A·x = λ·M·x, as an ordinary problem for (A − σ·M)⁻¹·M, or without a shift for M⁻¹·A.
#pragma once

#include "graphs/eigs/by_rule.hpp"

namespace starla::core {

template <class T> class Pencil {
 public:
  /// A null M is the identity. Any other must be Hermitian and positive definite. The goal says whether A is Hermitian.
  Pencil(OperatorPtr<T> a, OperatorPtr<T> m, const EigenGoal& goal);

  /// The goal's `which` then judges 1/(λ − σ). It throws if σ is an eigenvalue.
  void shift_by(Number sigma);
  /// Shifts to the smallest values, if those are the goal and a factor is cheap.
  bool try_to_shift();
  /// Goes without a shift, for an M that is not the identity.
  void invert_mass();

  /// After one of those three. The vectors have xᴴ·M·x = 1, and for a Hermitian A they are M-orthogonal.
  RuledPairs<T> solve();

  const Eigenpairs<T>& search() const { return search_; }
  const SolveLog& log() const { return *request_.log; }

 private:
  OperatorPtr<T> shifted(Number sigma) const;
  Factor<T> mass_factor() const;
  void transform(const OperatorPtr<T>& inverse, std::optional<Number> sigma);
  Vectors<T> times_mass(const Vectors<T>& x) const { return m_ ? times(*m_, x) : x; }
  std::pair<Vectors<T>, Numbers> rayleigh_ritz(Vectors<T> x) const;

  OperatorPtr<T> a_, m_, transformed_;
  EigenGoal goal_;
  Request request_;
  std::optional<Number> shift_;
  Eigenpairs<T> search_;
};

}  // namespace starla::core
