// Moves a matrix between its tiles and an array outside them, and takes its norms on the way. Nothing here waits, so an
// algorithm starts on the tiles that have arrived, and its first results leave while it runs.
#pragma once

#include "codelets/elementwise/outside_array.hpp"
#include "graphs/base/norms.hpp"

namespace starla::core {

enum class Intake {
  entries,      ///< all entries are read
  pairs,        ///< all entries are read, and the matrix is compared with its adjoint
  lower_pairs,  ///< as `pairs`, but only the tiles on and below the diagonal are filled
};

/// Each rank fills its own tiles. A matrix in 16 bits takes Intake::entries alone.
template <class T> PendingNorms import_tiles(const OutsideArray<T>& from, const Matrix<T>& a, Intake intake);

/// Writes the whole matrix that `part` of A stands for, and takes the norms of that part. It serves a single rank only.
template <class T> PendingNorms export_tiles(const Matrix<T>& a, Part part, const OutsideArray<T>& to);

}  // namespace starla::core
