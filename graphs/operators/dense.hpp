#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

/// It shares the tiles of A.
template <class T> OperatorPtr<Arithmetic<T>> dense_operator(Matrix<T> a, Kind kind);

/// A product with a vector is over too soon for small tiles, so these are as large as the workers and the budgets
/// allow.
Index operator_tiling(Shape shape, Index element_bytes, std::optional<Index> given);

}  // namespace starla::core
