// Takes each column's mean out of a matrix whose rows are samples.
#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

/// It subtracts the means from A's products, so A is not copied.
template <class T> OperatorPtr<T> centred(const OperatorPtr<T>& a);

/// These wait.
template <class T> Spread centre_in_place(const Matrix<T>& a);
/// Nothing where the entries are expensive.
template <class T> std::optional<Spread> exact_spread(const Operator<T>& a);
template <class T> Numbers column_means(const Operator<T>& a);
/// The Frobenius norm: exact along the known right singular `vectors`, and from random probes beyond them.
template <class T>
long double estimated_norm(const Operator<T>& a, const std::vector<long double>& values, const Vectors<T>& vectors,
                           std::uint64_t seed);

}  // namespace starla::core
