// The second stage: bulge chasing (Lang, 1996; Haidar, Kurzak and Luszczek, 2013).
#pragma once

#include "graphs/band/chase_reflectors.hpp"
#include "graphs/band/dense_to_band.hpp"

namespace starla::core {

/// An upper bidiagonal, in the band storage of the chase's chunks.
template <class T> struct Bidiagonal {
  std::vector<Tile<T>> chunks;
  Index order, chunk_columns, band_width;
};

/// The band = Q·B·Pᴴ.
template <class T> struct BidiagonalReduction {
  Bidiagonal<T> bidiagonal;
  ChaseReflectors<T> q, p;
};

/// It discards the band's tiles. To store the reflectors, the band must have the plan's width already.
template <class T> BidiagonalReduction<Arithmetic<T>> chase_bulges(const TiledBand<T>& band, const ChasePlan& plan);

}  // namespace starla::core
