#pragma once

#include "codelets/base/view.hpp"

namespace starla::core {

/// The vectors that are to go back through the chase. Complex ones need the most room.
enum class VectorKind { none, real, complex };
template <class T> constexpr VectorKind vector_kind(bool are_wanted = true) {
  return !are_wanted ? VectorKind::none : (is_complex<T> ? VectorKind::complex : VectorKind::real);
}

/// How the reflectors of the chase are applied: by a kernel for CPUs, by GEMMs, or by a kernel for FP64 tensor cores.
enum class WayBack { as_recorded, in_blocks, in_diamonds };

/// The sizes with which the bulges of a band are chased.
struct ChasePlan {
  ChasePlan(Index matrix_order, Index tile_size, Index element_bytes, VectorKind vectors, bool hermitian = false);

  Index order, arithmetic_bytes;
  bool is_hermitian;
  Index width;  ///< of the band that is chased; a wider one is narrowed first
  Index chunk_columns, sweeps_per_task;
  Index bundle_sweeps = 0;  ///< of a bundle of stored reflectors, or 0 to store none
  bool streams_reflectors = false;
  bool is_complex = false;
  WayBack way_back = WayBack::as_recorded;

  bool has_diamonds() const { return way_back == WayBack::in_diamonds; }
  /// The rows of the vectors that go back through the chase, with room for blocks that reach beyond the matrix.
  Index vector_height() const { return round_up(order + 2 * width, 16); }
  /// The memory of the band's chunks, and of a band of `given_width` that is narrowed to them.
  Index band_bytes(Index given_width) const;
  /// The memory of two bundles as they are applied, and of one as the chase recorded it.
  Index bundle_bytes() const { return bundle_sweeps * sweep_bytes(); }

 private:
  Index sweep_bytes() const;
};

}  // namespace starla::core
