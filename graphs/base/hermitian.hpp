// When a matrix counts as Hermitian: its triangles must differ only by rounding errors, both beside its norm and at the
// scale of each entry's own row and column.
#pragma once

#include "graphs/base/equilibration.hpp"
#include "graphs/base/norms.hpp"

namespace starla::core {

/// The difference between the triangles that rounding explains, in units of ε.
constexpr double hermitian_tolerance = 100;

/// The normwise test, from the norms of (A − Aᴴ)/2 and of A.
template <class T> bool is_nearly_hermitian(long double asymmetry, long double norm) {
  return 2 * asymmetry <= hermitian_tolerance * epsilon<T> * norm;
}
template <class T> bool is_nearly_hermitian(const SymmetryNorms& found) {
  return is_nearly_hermitian<T>(found.gaps.squares.root(), found.entries.squares.root());
}

/// Whether the norms alone prove the entrywise test, since no gap is large even beside the least diagonal entry.
template <class T> bool is_safely_hermitian(const SymmetryNorms& found) {
  return is_nearly_hermitian<T>(found.gaps.largest, found.least_diagonal);
}

/// Estimates the squares of D, where A = D·H·D and H has entries of about 1. It takes the magnitudes on the diagonal,
/// the lengths of the rows and a norm of A. A length alone would be too large, since a small row has entries in the
/// large columns.
Lengths row_scales(const Lengths& diagonal, const Lengths& lengths, long double norm);

/// The scales for the entrywise test. A row whose diagonal entry is zero is scaled by its length.
Lengths symmetry_scales(const Lengths& diagonal, const Lengths& lengths);

/// The entrywise test. It finds a place where the triangles differ by more than rounding errors at the scale
/// √(scales[i]·scales[j]). Both overloads wait for their tasks.
template <class T> std::optional<Position> find_asymmetry(const Matrix<T>& a, const Lengths& scales);
template <class T> std::optional<Position> find_asymmetry(const Matrix<T>& a, const SymmetryNorms& found);

/// Whether A passes both the normwise and the entrywise test. It may wait for tasks.
template <class T> bool counts_as_hermitian(const Matrix<T>& a, const SymmetryNorms& found) {
  return a.rows() == a.cols() && is_nearly_hermitian<T>(found) && !find_asymmetry(a, found);
}

/// The warning for a matrix that fails only the entrywise test, when the user has named a Hermitian method.
constexpr auto uneven_triangles =
    "the method takes the matrix for Hermitian, but its triangles differ by more than rounding at the scale of their "
    "own rows";

}  // namespace starla::core
