// The second stage (Lang, 1996; Haidar, Kurzak and Luszczek, 2013).
#pragma once

#include "graphs/band/chase_reflectors.hpp"
#include "graphs/band/compact_band.hpp"

namespace starla::core {

/// The band = Q·B·Pᴴ, with an upper bidiagonal B. A Hermitian band = P·T·Pᴴ, and B is the upper half of T.
template <class T> struct ChasedBand {
  CompactBand<T> bidiagonal;
  ChaseReflectors<T> q, p;
};

template <class T> ChasedBand<T> chase_bulges(CompactBand<T> band, const ChasePlan& plan);

}  // namespace starla::core
