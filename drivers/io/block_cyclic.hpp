// Moves a matrix between its tiles and the local arrays of a layout of ScaLAPACK. Every rank takes part.
#pragma once

#include "drivers/io/any_matrix.hpp"
#include "starla/block_cyclic.hpp"

namespace starla::io {

/// The shape of the entries that a rank of the grid holds.
Shape local_shape(const BlockCyclic& layout, Index rank);

template <class T>
void read_block_cyclic(const core::Matrix<T>& a, const BlockCyclic& layout, const ConstArrayView& local);
/// With `only`, it leaves the other triangle of the local arrays alone.
template <class T>
void write_block_cyclic(const core::Matrix<T>& a, const BlockCyclic& layout, const ArrayView& local,
                        std::optional<Uplo> only);

}  // namespace starla::io
