#pragma once

#include "graphs/band/compact_band.hpp"
#include "graphs/band/dense_to_band.hpp"

namespace starla::core {

/// Copies a band out of its tiles, and discards the tiles. A band that is wider than the plan's is narrowed, and the
/// reflectors of that step are not kept.
template <class T> CompactBand<Arithmetic<T>> gather_band(const TiledBand<T>& band, const ChasePlan& plan);

}  // namespace starla::core
