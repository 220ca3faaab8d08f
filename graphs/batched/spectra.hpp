// The methods for the decompositions of a batch. There are none for members that are better served one at a time.
#pragma once

#include <optional>

#include "graphs/batched/route.hpp"

namespace starla::core::batched {

/// Which orthonormal columns a caller wants.
enum class Basis { none, thin, full };

/// The operands are A, of which the lower triangle is read, the ascending values, and the vectors.
template <class T> Methods eigh_methods(Index order);
template <class T> Plan eigh_plan(Index order, bool tests_symmetry);

/// The operands are A, U, the descending values, and Vᴴ.
template <class T> Plan svd_plan(Shape a, Basis basis);

/// The operands are A, U and P.
template <class T> Plan polar_plan(Shape a);

/// The operands are A, Q and R.
template <class T> Plan qr_plan(Shape a, Basis basis);

/// The operands are A, B, X, the singular values, the rank, and the norms of the columns of B − A·X.
template <class T> Methods least_squares_methods(Shape a, Index right_sides, std::optional<double> rcond);

}  // namespace starla::core::batched
