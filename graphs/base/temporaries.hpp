#pragma once

#include "graphs/base/entrywise.hpp"

namespace starla::core {

/// A matrix that takes memory only where and while it is used, in the tiles that suit products.
template <class T> Matrix<T> temporary_for_products(Shape shape) {
  return Matrix<T>::temporary(shape, product_tiling(shape, sizeof(T), {}));
}

/// op(A) in such a matrix of another type.
template <class To, class From> Matrix<To> temporary_copy(const Matrix<From>& a, Op op = Op::none) {
  Matrix<To> twin = temporary_for_products<To>(a.shape().under(op));
  copy(a, twin, op);
  return twin;
}

}  // namespace starla::core
