// Functions of a whole matrix, on the host and in FP64.
#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/spectral/triangular_functions.hpp"

namespace starla::core {

/// What is known of a matrix from its factors. Its eigenvalues cannot tell this: a tiny one may be exact in a graded
/// matrix, and rounding errors move a defective zero far from 0.
struct Singularity {
  enum class Verdict { regular, nearly_singular, singular };

  Verdict verdict = Verdict::nearly_singular;
  double rounding = epsilon<double>;  ///< of the type in which the entries were given
};

/// By scaling and squaring, for a matrix that is not stiff. Entries that overflow are not finite.
SmallMatrix small_exponential(SmallMatrix a);
/// A logarithm or a power that is not whole, through the Schur form. It throws outside the domain.
SmallMatrix small_function(const MatrixFunction& f, const SmallMatrix& a, const Singularity& singularity);

struct SchurFindings {
  /// For a graded matrix, the sum of the relative errors of the eigenvalues, as its determinant shows it. Otherwise 0.
  double value_error = 0;
  bool is_triangular = false;  ///< after a permutation

  /// Whether the eigenvalues were good enough to decide the domain, and to compute a result from.
  bool has_result() const { return value_error < 1e-3; }
};

/// A := f(A), as small_function, unless its findings say that there is no result.
template <class W> struct Funm {
  MatrixFunction f;
  Singularity singularity;
  std::optional<double> log_determinant;  ///< of the magnitude, from the factors of A

  static constexpr auto name = "funm";
  static Cost cost(Shape a, Shape) { return arithmetic_cost<Complex<double>>(20 * volume(a.rows, a.rows, a.rows)); }
  void cpu(InOut<W> a, Out<SchurFindings> findings) const;
};

/// So many squarings lose under a digit, and need no care.
constexpr int harmless_squarings = 3;

}  // namespace starla::core
