#pragma once

#include "codelets/base/launch.cuh"

namespace starla::core {

/// A row lives in the registers of so many lanes, which take its columns in turn.
constexpr int lanes_per_row = 8;

/// x := x·U⁻¹ for each row x. `upper` is U with zeros on and below the diagonal, whose reciprocals are in `reciprocal`.
template <class T, class R, int rows, int order>
__device__ void substitute(T (&x)[rows][order / lanes_per_row], const T (&upper)[order][order + 1],
                           const R (&reciprocal)[order]) {
  const int lane = threadIdx.x % lanes_per_row;
#pragma unroll
  for (int pivots = 0; pivots < order / lanes_per_row; ++pivots) {
#pragma unroll 2
    for (int owner = 0; owner < lanes_per_row; ++owner) {
      const int j = pivots * lanes_per_row + owner;
#pragma unroll
      for (auto& row : x) {
        const T solved = shuffle(row[pivots], owner, lanes_per_row) * reciprocal[j];
#pragma unroll
        for (int slot = pivots; slot < order / lanes_per_row; ++slot)
          row[slot] -= solved * upper[j][slot * lanes_per_row + lane];
      }
    }
#pragma unroll
    for (auto& row : x) row[pivots] = row[pivots] * reciprocal[pivots * lanes_per_row + lane];
  }
}

}  // namespace starla::core
