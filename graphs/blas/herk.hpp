#pragma once

#include "codelets/blas/gemm.hpp"
#include "codelets/blas/herk.hpp"
#include "codelets/elementwise/clear.hpp"
#include "graphs/base/blocks.hpp"
#include "graphs/blas/gemm.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

/// Updates one triangle of C += α·op(A)·op(A)ᴴ, in any two tilings and with one pass over A. The other triangle is left
/// undefined.
template <class T> void herk(Uplo uplo, Op op, double alpha, const Matrix<T>& a, const Matrix<T>& c) {
  const std::vector<Range> runs = cuts(c.rows(), a.tile_size(), c.tile_size());
  for (const Range inner : cuts(a.shape().under(op).cols, a.tile_size(), a.tile_size())) {
    const auto factor = [&](Range rows) { return block_at(a, Region{rows, inner}.under(op)); };
    for (auto col = runs.begin(); col != runs.end(); ++col) {
      submit({}, Herk<T>{uplo, op, alpha}, factor(*col), block_at(c, {*col, *col}));
      for (auto row = col + 1; row != runs.end(); ++row) {
        const Region cell = Region{*row, *col}.under(uplo == Uplo::lower ? Op::none : Op::adjoint);
        submit({}, Gemm<T>{{.op_a = op, .op_b = opposite(op), .alpha = alpha}}, factor(cell.rows), factor(cell.cols),
               block_at(c, cell));
      }
    }
    for (const Range rows : runs) factor(rows).retire();
  }
}

/// The lower triangle of G := α·Aᴴ·A. The other one is left undefined.
template <class T> void lower_gram(double alpha, const Matrix<T>& a, const Matrix<T>& g) {
  // A triangle this small has too few blocks to fill a GPU.
  constexpr Index least_triangle = 1024;
  if (g.rows() <= least_triangle) return gemm<T>({.op_a = Op::adjoint, .alpha = alpha, .beta = 0}, a, a, g);
  g.for_each_index([&](Index i, Index j) { submit({}, Clear<T>{}, g(i, j)); });
  herk(Uplo::lower, Op::adjoint, alpha, a, g);
}

}  // namespace starla::core
