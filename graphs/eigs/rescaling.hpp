// Problems with the same eigenvalues in better units. Each function gives nothing where the units are good already.
#pragma once

#include "graphs/eigs/problem.hpp"

namespace starla::core {

template <class T> struct Rescaled {
  Eigenproblem<T> problem;
  std::vector<double> exponents;  ///< to base 2, of the factors that take its vectors back
  /// The same with the entries that link the blocks of a reducible matrix. Values do not need them, but vectors do.
  std::optional<Eigenproblem<T>> with_links = {};
};

/// D·A·D and D·M·D, where the latter has a diagonal near 1.
template <class T> std::optional<Rescaled<T>> with_unit_mass(const Eigenproblem<T>& problem);

/// D⁻¹·A·D and D⁻¹·M·D, for an A that is not Hermitian. D comes from the entries if the host can hold them, and
/// otherwise from products.
template <class T> std::optional<Rescaled<T>> balanced(const Eigenproblem<T>& problem);

/// The same problem with a stored copy of A, if A rests on a user's function and is not Hermitian. Balancing needs
/// entries or an adjoint, and such a function may have neither. It takes one product for each column.
template <class T> std::optional<Eigenproblem<T>> with_stored_entries(const Eigenproblem<T>& problem);

}  // namespace starla::core
