#pragma once

#include "graphs/base/entrywise.hpp"

namespace starla::core {

/// Makes a square matrix Hermitian, by overwriting its lower triangle with the adjoint of its upper one.
template <class T> void mirror_upper_triangle(const Matrix<T>& a) {
  const Copy<T> adjoint{{.op = Op::adjoint}};
  a.for_each_index([&](Index i, Index j) {
    if (i > j) submit({}, adjoint, a(j, i), a(i, j));
    if (i != j) return;
    const Tile<T> turned(a(i, i).shape(), a(i, i).owner());
    submit({}, adjoint, a(i, i), turned);
    submit({}, Copy<T>{{.part = Part::hermitian}}, turned, a(i, i));
  });
}

}  // namespace starla::core
