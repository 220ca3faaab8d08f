// Random entries as a function of seed and position: Philox4x32-10, from cuRAND on the GPU.
#pragma once

#include "codelets/base/view.hpp"

#ifdef __CUDACC__
#include <curand_kernel.h>
#else
#include <Random123/philox.h>
#endif

namespace starla::core {

struct RandomBits {
  std::uint32_t words[4];
};

/// Draws with different `purpose` are independent.
STARLA_HD inline RandomBits random_bits(std::uint64_t seed, std::uint32_t purpose, Index i, Index j) {
  const auto low = [](std::uint64_t x) { return static_cast<std::uint32_t>(x); };
  const std::uint32_t counter[4] = {low(i), low(j), low(i >> 32 | (j >> 32) << 16), purpose};
#if defined(__CUDA_ARCH__)
  const uint4 out =
      curand_Philox4x32_10({counter[0], counter[1], counter[2], counter[3]}, {low(seed), low(seed >> 32)});
  return {{out.x, out.y, out.z, out.w}};
#elif defined(__CUDACC__)
  return {{counter[0]}};  // nvcc's host pass only parses this
#else
  const auto bits =
      philox4x32_R(10, {{counter[0], counter[1], counter[2], counter[3]}}, {{low(seed), low(seed >> 32)}});
  return {{bits[0], bits[1], bits[2], bits[3]}};
#endif
}

/// Two independent numbers, uniform in (0, 1).
struct UniformPair {
  double first, second;
};

STARLA_HD inline UniformPair uniform_pair(std::uint64_t seed, std::uint32_t purpose, Index i, Index j) {
  const RandomBits bits = random_bits(seed, purpose, i, j);
  const auto unit = [](std::uint64_t high, std::uint64_t rest) {
    return (static_cast<double>(static_cast<Index>((high << 32 | rest) >> 12)) + 0.5) * 0x1p-52;
  };
  return {unit(bits.words[0], bits.words[1]), unit(bits.words[2], bits.words[3])};
}

}  // namespace starla::core
