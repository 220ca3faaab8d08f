// Entries and eigensystems of any operator: by its rules, and otherwise the long way. These wait.
#pragma once

#include "graphs/base/diagonal.hpp"
#include "graphs/operators/operator.hpp"

namespace starla::core {

double length_of(const Numbers& x);
Numbers normalised(Numbers x);

/// target := A. Part::lower leaves the tiles above the diagonal alone.
template <class T> void write_dense(const Operator<T>& a, const Matrix<T>& target, Part part = Part::all);
/// A in new tiles, by default those for graphs of GEMMs.
template <class T> Matrix<T> dense_form(const Operator<T>& a, Tiling tiling = nullptr);

/// With one product for each entry.
template <class T> Numbers diagonal_by_products(const Operator<T>& a, Index offset);

/// For the parts of a structure: these take the long way only for a small operator.
template <class T> std::optional<Numbers> diagonal_of_part(const Operator<T>& a, Index offset);
template <class T> std::optional<Number> trace_of_part(const Operator<T>& a);
template <class T> std::optional<Eigensystem<T>> eigensystem_of_part(const Operator<T>& a);

/// Of a Hermitian operator, through its dense form.
template <class T> Eigensystem<T> by_eigh(const Operator<T>& a);

/// By rules alone.
template <class T> std::optional<Eigensystem<T>> eigensystem_by_rule(const Operator<T>& a);

}  // namespace starla::core
