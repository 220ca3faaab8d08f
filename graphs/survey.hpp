// Norms, and the place of the worst entry. These wait for their result.
#pragma once

#include "codelets/survey.hpp"
#include "tasks/matrix.hpp"

namespace starla::core {

/// The Frobenius norm and the largest entry, which is NaN or infinite if any is.
template <class T> Findings survey(const Matrix<T>& a);

/// The same for (A − Aᴴ)/2, with the place on or below the diagonal.
template <class T> Findings asymmetry(const Matrix<T>& a);

/// Whether ‖A − Aᴴ‖ ≤ 100ε‖A‖, from the norms of (A − Aᴴ)/2 and of A.
template <class T> bool is_nearly_hermitian(long double asymmetry, long double norm) {
  return 2 * asymmetry <= 100 * epsilon<T> * norm;
}

}  // namespace starla::core
