// Factors that several kinds of operator share.
#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

template <class T> Factor<T> by_diagonal(const Operator<T>& a, const Request& request);

/// If its rules give a unitary basis of eigenvectors.
template <class T> std::optional<Factor<T>> by_eigensystem(const Operator<T>& a, const Request& request);

/// Of diag(d) + the terms, for a d without zeros.
template <class T> Factor<T> woodbury(const Numbers& d, const std::vector<LowRank<T>>& terms, const Request& request);
/// For a sum of diagonal terms and terms of low rank, if the formula proves accurate on it.
template <class T> std::optional<Factor<T>> by_woodbury(const Operator<T>& sum, const Request& request);

}  // namespace starla::core
