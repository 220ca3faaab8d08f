// The FP64 tensor cores. A lane is (group, place) = (lane / 4, lane % 4).
#pragma once

#include "codelets/base/launch.cuh"

namespace starla::core {

/// C += A·B for a 16 × 4 block A and a 4 × 8 block B. A lane holds A(group, place) and A(group + 8, place),
/// B(place, group), and the entries 2·place and 2·place + 1 of the rows group and group + 8 of C.
__device__ inline void mma_16x8x4(double upper, double lower, double right, double (&c)[4]) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(upper), "d"(lower), "d"(right));
#else
#pragma unroll 1
  for (int k = 0; k < 4; ++k) {
    for (int e = 0; e < 4; ++e)
      c[e] += shuffle(e < 2 ? upper : lower, k, 4) * shuffle(right, (threadIdx.x % 4 * 2 + e % 2) * 4 + k);
  }
#endif
}

}  // namespace starla::core
