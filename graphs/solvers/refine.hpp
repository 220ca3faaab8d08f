#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

/// The worst over the columns.
struct Accuracy {
  double residual = 0;  ///< ‖b − A·x‖/‖b‖
  /// ‖b − A·x‖/(‖A‖·‖x‖ + ‖b‖), and for least squares ‖Aᴴ·r‖/(‖A‖·(‖A‖·‖x‖ + ‖b‖))
  double backward_error = 0;
};

/// Of a square system, from the lengths of the columns of B − A·X, X and B.
Accuracy accuracy_of(const Lengths& residuals, const Lengths& solutions, const Lengths& right_sides,
                     long double a_norm);

std::string large_residual_warning(double residual);

/// x := A⁻¹·b, with a few steps of iterative refinement where the factor leaves more than it should.
template <class T>
Accuracy solve_and_refine(const Operator<T>& a, long double gain, const Factor<T>& factor, const Vectors<T>& b,
                          const Vectors<T>& x, const Request& request);

}  // namespace starla::core
