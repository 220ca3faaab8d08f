#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

/// y := exp(A)·x from a Krylov space of (σ·I − A)⁻¹, whose size does not depend on ‖A‖ (van den Eshof and Hochbruck,
/// 2006). It gives an estimate of the relative error that includes rounding errors.
///
/// The method cannot tell a fast oscillation from a fast decay. So the estimate is infinite unless σ·I − A has sparse
/// factors, and is diagonally dominant or positive definite. W is double or Complex<double>. It waits.
template <class W>
double stiff_exponential(const OperatorPtr<W>& a, bool is_hermitian, double tolerance, const Vectors<W>& x,
                         const Vectors<W>& y);

}  // namespace starla::core
