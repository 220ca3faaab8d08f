// Solves in FP64 with a factor in FP32 and iterative refinement, as LAPACK's dsgesv and dsposv do.
#pragma once

#include "graphs/factors/accuracy.hpp"
#include "graphs/factors/choice.hpp"

namespace starla::core {

/// Whether a solve with right sides of this shape, and entries of so many bytes, can be done in mixed precision.
bool allows_mixed_precision(Shape b, Index element_bytes);
/// Whether it is also predicted to be much faster that way.
bool gains_by_mixed_precision(Shape b, Index element_bytes);
/// Where a failed attempt would cost much, this looks at a part of A for signs that it would fail. It waits.
template <class T> bool is_worth_an_attempt(const Matrix<T>& a, Shape b, std::uint64_t seed);

struct MixedOutcome {
  const char* method;
  Accuracy accuracy;
};

/// X := A⁻¹·B, with every row's backward error at the rounding level of FP64. `found` are the norms of A, which stays
/// as it is. B and X have one tile size. It waits.
///
/// It gives nothing if refinement is too slow, or if A may be nearly singular. A factor in FP64 must then judge A.
template <class T>
std::optional<MixedOutcome> solve_in_mixed_precision(const Matrix<T>& a, const SymmetryNorms& found, DenseMethod method,
                                                     const Matrix<T>& b, const Matrix<T>& x, std::uint64_t seed);

}  // namespace starla::core
