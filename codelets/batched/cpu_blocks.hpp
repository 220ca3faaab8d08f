// LU, triangular solves and narrow products for one member on a CPU. At a member's order, OpenBLAS spends most of such
// a call on loops that take one entry at a time.
#pragma once

#include "codelets/backend/blas.hpp"
#include "codelets/batched/team.hpp"

namespace starla::core::batched {

/// The sum of term(i) over [first, end), in any order.
template <class T, class F> T sum_of(int first, int end, F term) {
  Real<T> re = 0, im = 0;
#pragma omp simd reduction(+ : re, im)
  for (int i = first; i < end; ++i) {
    re += real(term(i));
    if constexpr (is_complex<T>) im += imag(term(i));
  }
  return convert<T>(Complex<Real<T>>(re, im));
}

/// A := L and U, with partial pivoting. The pivots count from 0.
template <class T> void getrf_by_blocks(Block<T> a, int* pivots);

/// X := op(a triangle of A)⁻¹·X.
template <class T> void trsm_by_blocks(Triangle t, Block<T> a, Block<T> x);

/// product := A·x and terms := |A|·|x|, for a square A.
template <class T> void multiply_vector(int order, Strided<const T> a, Strided<const T> x, T* product, Real<T>* terms);

}  // namespace starla::core::batched
