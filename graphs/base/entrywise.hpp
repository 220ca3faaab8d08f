// Graphs that visit each tile once.
#pragma once

#include "codelets/elementwise/add.hpp"
#include "codelets/elementwise/clear.hpp"
#include "codelets/elementwise/copy.hpp"
#include "codelets/elementwise/fill_triangle.hpp"
#include "codelets/elementwise/generate.hpp"
#include "codelets/elementwise/shift.hpp"
#include "graphs/base/blocks.hpp"
#include "tasks/room.hpp"
#include "tasks/submit.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {

template <class T> void generate(const Formula& formula, const Matrix<T>& a) {
  const TileCache cache(a);
  a.for_each_index([&](Index i, Index j) { submit({}, Generate<T>{formula, a.origin(i, j)}, a(i, j)); });
}

/// to := op(from), in any two tilings and types.
template <class From, class To> void copy(const Matrix<From>& from, const Matrix<To>& to, Op op = Op::none) {
  const TileCache cache(from.bytes() + to.bytes(), to.tile_bytes());
  to.for_each_index([&](Index i, Index j) {
    const Region target = region_of(to, {i, j});
    for (const Piece<From>& piece : pieces(from, target.under(op)))
      submit({}, Copy<From, To>{{.op = op}}, piece.block, cut(to(i, j), target, piece.region.under(op)));
  });
}

/// op(A) in new tiles and in any type. Without a `tiling`, it keeps the tile size of A as far as wider entries allow.
template <class To, class From> Matrix<To> copy_as(const Matrix<From>& a, Tiling tiling = nullptr, Op op = Op::none) {
  const Shape shape = a.shape().under(op);
  Index tile_size = tiling != nullptr ? tiling(shape, sizeof(To), {}) : a.tile_size();
  if (tiling == nullptr && sizeof(To) > sizeof(From)) tile_size = std::min(tile_size, square_tiling(shape, sizeof(To)));
  Matrix<To> twin(shape, tile_size);
  copy(a, twin, op);
  return twin;
}

/// Y := β·Y + α·X, in one tiling.
template <class T> void add(Blend blend, const Matrix<T>& x, const Matrix<T>& y) {
  y.for_each_index([&](Index i, Index j) { submit({}, Add<T>{blend}, x(i, j), y(i, j)); });
}

/// A += amount·I.
template <class T> void shift(const Matrix<T>& a, double amount) {
  for (Index k = 0; k < std::min(a.tile_rows(), a.tile_cols()); ++k) {
    const Index order = std::min(a(k, k).shape().rows, a(k, k).shape().cols);
    submit({}, Shift<T>{amount}, a(k, k).block({}, {order, order}));
  }
}

/// Writes out the matrix that a triangle stands for: with zeros beside it, or for Part::hermitian its mirror image.
template <class T> void fill_triangle(const Matrix<T>& a, Part part) {
  const TileCache cache(a);
  a.for_each_index([&](Index i, Index j) {
    if (i == j) submit({}, FillTriangle<T>{part}, a(i, i));
    if (i < j && part == Part::hermitian) submit({}, Copy<T>{{.op = Op::adjoint}}, a(j, i), a(i, j));
    if ((i < j && part == Part::lower) || (i > j && part == Part::upper)) submit({}, Clear<T>{}, a(i, j));
  });
}

}  // namespace starla::core
