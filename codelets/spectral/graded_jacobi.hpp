#pragma once

#include <vector>

#include "codelets/base/cost.hpp"
#include "codelets/base/view.hpp"

namespace starla::core {

/// The eigenpairs of a graded Hermitian matrix of any rank, in FP64. A becomes the vectors of the ascending values.
///
/// Elimination with complete pivoting gives A = G·J·Gᴴ with signs in J (Bunch and Parlett, 1971), and one-sided Jacobi
/// makes the columns of G orthogonal (Veselić, 1993). The values are NaN unless each residual is small in every row.
template <class W> struct GradedJacobi {
  std::vector<double> scales;  ///< the squares of D, for A = D·H·D with entries of about 1 in H

  static constexpr auto name = "graded_jacobi";
  static Cost cost(Shape a, Shape) { return arithmetic_cost<W>(20 * volume(a.rows, a.rows, a.rows)); }
  void cpu(InOut<W> a, Out<double> values) const;
};

}  // namespace starla::core
