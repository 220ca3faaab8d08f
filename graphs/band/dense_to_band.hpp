// The first of the two stages to a bidiagonal (Großer and Lang, 1999).
#pragma once

#include "graphs/qr/block_reflectors.hpp"

namespace starla::core {

/// An upper band at the top of op(storage). What lies outside it is undefined.
template <class T> struct TiledBand {
  Matrix<T> storage;
  Op op;
  Index order, width;
};

/// op(A) = Q·[B; 0]·Pᴴ.
template <class T> struct BandReduction {
  TiledBand<T> band;
  BlockReflectors<Arithmetic<T>> q, p;
};

/// Reduces a tall op(A) in place, to a band that is as wide as the plan's panel.
template <class T> BandReduction<T> reduce_to_band(const Matrix<T>& a, const SweepPlan& plan);

/// The widest panel that is worth its flops in that reduction. It is `narrow` times a power of two.
Index widest_band(Shape shape, Index element_bytes, Index narrow);

}  // namespace starla::core
