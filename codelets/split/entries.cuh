// Reads the entries of an operand, and takes their parts.
#pragma once

#include <cuda_bf16.h>

#include "codelets/split/parts.cuh"

namespace starla::core::split {

using Entries = float[packet_entries];

/// Reads the entries of one packet, or zeros beyond the operand.
__device__ inline void read(const Lines& from, int line, int place, Entries& x) {
  const int first = place * packet_entries;
  const int count = line < from.count ? from.length - first : 0;
  if (from.kind == Lines::Kind::real) {
    const float* const start = from.data + line * from.line_step + first * from.entry_step;
    if (from.entry_step == 1 && count >= packet_entries && reinterpret_cast<std::uintptr_t>(start) % 16 == 0) {
      const float4 low = __ldg(reinterpret_cast<const float4*>(start));
      const float4 high = __ldg(reinterpret_cast<const float4*>(start) + 1);
      x[0] = low.x, x[1] = low.y, x[2] = low.z, x[3] = low.w;
      x[4] = high.x, x[5] = high.y, x[6] = high.z, x[7] = high.w;
      return;
    }
#pragma unroll
    for (int k = 0; k < packet_entries; ++k) x[k] = k < count ? __ldg(start + k * from.entry_step) : 0;
    return;
  }
  // A row of A gives the lines (re, −im) and (im, re), and a column of B gives (re, im).
  const bool are_rows = from.kind == Lines::Kind::complex_rows;
  const bool is_second = are_rows && line % 2 == 1;
  const float* const start = from.data + (are_rows ? line / 2 : line) * from.line_step + first / 2 * from.entry_step;
#pragma unroll
  for (int k = 0; k < packet_entries; k += 2) {
    const float2 z = k < count ? __ldg(reinterpret_cast<const float2*>(start + k / 2 * from.entry_step)) : float2{};
    const float imaginary = from.is_conjugated ? -z.y : z.y;
    x[k] = is_second ? imaginary : z.x;
    x[k + 1] = is_second ? z.x : (are_rows ? -imaginary : imaginary);
  }
}

/// Rounds both entries to a part, and leaves in them what remains.
template <Format format> __device__ unsigned take_part(float& x, float& y) {
  if constexpr (format == Format::two_fp16) {
    const __half2 part = __floats2half2_rn(x, y);
    x -= __low2float(part), y -= __high2float(part);
    return bits_as<unsigned>(part);
  } else {
    const __nv_bfloat162 part = __floats2bfloat162_rn(x, y);
    x -= __low2float(part), y -= __high2float(part);
    return bits_as<unsigned>(part);
  }
}

__device__ inline float power_of_two(int exponent) { return __int_as_float((exponent + 127) << 23); }

}  // namespace starla::core::split
