#pragma once

#include "codelets/support/launch.cuh"

namespace starla::core {

/// A row lives in the registers of so many lanes, which take its columns in turn.
constexpr int lanes_per_row = 8;

/// x := x·U⁻¹. `upper` is U with zeros on and below the diagonal, and `reciprocal` has the diagonal's reciprocals.
template <class T, int order>
__device__ void substitute(T (&x)[order / lanes_per_row], const T (&upper)[order][order + 1], const Real<T> (&reciprocal)[order]) {
  const int lane = threadIdx.x % lanes_per_row;
#pragma unroll
  for (int j = 0; j < order; ++j) {
    const T solved = shuffle(x[j / lanes_per_row], j % lanes_per_row, lanes_per_row) * reciprocal[j];
#pragma unroll
    for (int slot = j / lanes_per_row; slot < order / lanes_per_row; ++slot) {
      x[slot] -= solved * upper[j][slot * lanes_per_row + lane];
    }
  }
#pragma unroll
  for (int slot = 0; slot < order / lanes_per_row; ++slot) x[slot] = x[slot] * reciprocal[slot * lanes_per_row + lane];
}

}  // namespace starla::core
