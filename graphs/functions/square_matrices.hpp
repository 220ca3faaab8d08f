// Arithmetic on square matrices in one tiling, each step into new tiles.
#pragma once

#include "codelets/elementwise/hadamard.hpp"
#include "codelets/elementwise/scale.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/base/equilibration.hpp"
#include "graphs/base/norms.hpp"
#include "graphs/base/vectors.hpp"
#include "graphs/blas/gemm.hpp"
#include "tasks/job.hpp"

namespace starla::core {

template <class T> constexpr bool is_wide = std::is_same_v<T, Wide<T>>;

/// A itself if it has entries of type To, and otherwise a copy that has.
template <class To, class From> Matrix<To> in_type(const Matrix<From>& a) {
  if constexpr (std::is_same_v<To, From>)
    return a;
  else
    return copy_as<To>(a);
}

template <class T> Matrix<T> matrix_product(const Matrix<T>& a, const Matrix<T>& b) {
  Matrix<T> c(a.shape(), a.tile_size());
  gemm({.beta = 0}, a, b, c);
  job().wait();  // or all products of a chain would hold memory at once
  return c;
}

template <class T> long double norm_of(const Matrix<T>& a) { return norms_of(a).squares.root(); }

/// Y := β·Y + D·X or X·D.
template <class T> void add_scaled(Side side, const Numbers& d, const Matrix<T>& x, double beta, const Matrix<T>& y) {
  const Vectors<T> column = upload(HostMatrix<T>::column_of(d), y.tile_size());
  y.for_each_index([&](Index i, Index j) {
    submit({}, Scale<T>{side, Op::none, {1, beta}}, column[side == Side::left ? i : j], x(i, j), y(i, j));
  });
}

/// A += D.
template <class T> void add_diagonal(const Numbers& d, const Matrix<T>& a) {
  const Matrix<T> identity(a.shape(), a.tile_size());
  shift(identity, 1);
  add_scaled(Side::left, d, identity, 1, a);
}

/// A := A with zeros on its diagonal.
template <class T> void clear_diagonal(const Matrix<T>& a) {
  for (Index k = 0; k < a.tile_rows(); ++k) {
    const Tile<T> diagonal(a(k, k).shape(), a(k, k).owner());
    submit({}, Clear<T>{}, diagonal);
    submit({}, Shift<T>{1}, diagonal);
    submit({}, Hadamard<T>{}, a(k, k), diagonal);
    submit({}, Add<T>{{-1, 1}}, diagonal, a(k, k));
  }
}

}  // namespace starla::core
