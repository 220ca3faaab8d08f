#pragma once

#include "codelets/elementwise/rescale.hpp"
#include "tasks/matrix.hpp"
#include "tasks/submit.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {

/// Whether the squares of entries with this norm, and of their rounding errors, are far from over- and underflow.
template <class T> bool has_safe_squares(long double norm) {
  const int size = norm > 0 ? std::ilogb(norm) : 0;
  return sizeof(Real<T>) == 8 ? std::abs(size) < 200 : (size > -4 && size < 40);
}

/// Scales A by a power of two, so that no square over- or underflows, and returns the exponent. FP16 is scaled as high
/// as it can be, given that no entry ever exceeds twice the norm. A is left in its working type. For Part::lower, the
/// tiles above the diagonal are left alone.
template <class T> int scale_into_range(const Matrix<T>& a, long double norm, Part part = Part::all) {
  const int size = norm > 0 ? std::ilogb(norm) : 0;
  const int exponent = is_16_bit<T> ? 13 - size : (has_safe_squares<T>(norm) ? 0 : -size);
  if (exponent == 0 && std::is_same_v<T, Working<T>>) return 0;
  TileCache cache = TileCache::for_sweeps();
  cache.begin_sweep({.tile_bytes = a.tile_bytes(), .other_bytes = a.bytes()});
  a.for_each_index([&](Index i, Index j) {
    if (part == Part::lower && i < j) return;
    submit({}, Rescale<T>(exponent), a(i, j));
    cache.release(a(i, j), NextUse::next_stage);
  });
  return exponent;
}

}  // namespace starla::core
