// The methods for the factors of a batch, with the bounds of the policy of solves. There are none for members that are
// better served one at a time.
#pragma once

#include "graphs/batched/route.hpp"

namespace starla::core::batched {

/// The operands are A, of which the lower triangle is read, and L.
template <class T> Plan cholesky_plan(Index order, bool tests_symmetry);

/// The operands are those of Lu: A, B, X, the factors, the pivots, the signs and the logarithms. X has so many
/// columns. With `keeps_pivots`, only rows of very different sizes are scaled, so that the pivots are LAPACK's.
template <class T> Methods lu_methods(Index order, Index columns, bool keeps_pivots = false);

/// With the same operands, of which X is the only result, for Plan::lone.
template <class T> MethodPtr lone_solve(Index order, Index columns, bool inverts);

/// The operands are the factor, its pivots, B and X.
template <class T> Methods substitution_methods(Index order, Index columns, const std::vector<Triangle>& triangles);

/// Finds the members that do not plainly count as Hermitian. Its one operand is A.
template <class T> MethodPtr hermitian_test(Index order);

/// For a member whose result stands with a warning.
std::string warning_for(const Verdict& verdict);

}  // namespace starla::core::batched
