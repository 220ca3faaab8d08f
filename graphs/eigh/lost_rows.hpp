#pragma once

#include <vector>

#include "tasks/matrix.hpp"

namespace starla::core {

/// Tests whether the refined eigenpairs of a graded A reproduce each of its rows at that row's own scale, and otherwise
/// computes them again by Jacobi's method, up to the order that one task can take. It returns false if rows stay lost.
///
/// Refinement fails where large rows are linearly dependent. The vector that shows this has an eigenvalue of pure
/// rounding errors, and mixes with the vectors of the small rows. A has both triangles. It waits.
template <class T> bool recover_lost_rows(const Matrix<T>& a, const Matrix<T>& x, std::vector<long double>& values);

constexpr auto lost_rows_warning =
    "large rows are linearly dependent, so the small eigenpairs are accurate only beside the largest value, as "
    "LAPACK's are";

}  // namespace starla::core
