#pragma once

#include <optional>

#include "codelets/base/scalar.hpp"

namespace starla::core {

enum class Workers { any, cpus, gpus };

/// What a task asks of a worker. The runtime adds the time to stream its operands.
struct Cost {
  double flops = 0;     ///< real operations
  int precision = 64;   ///< bits of their operands
  double launches = 1;  ///< GPU kernels that follow each other
  Workers workers = Workers::any;
  std::optional<int> gpu = {};  ///< the only one that can run it, among those in use
};

/// The cost of `multiply_adds` operations on T.
template <class T> Cost arithmetic_cost(double multiply_adds, double launches = 1) {
  constexpr int precision = is_16_bit<T> ? 16 : static_cast<int>(8 * sizeof(Real<T>));
  return {.flops = (is_complex<T> ? 8 : 2) * multiply_adds, .precision = precision, .launches = launches};
}

inline double volume(Index a, Index b, Index c = 1) {
  return static_cast<double>(a) * static_cast<double>(b) * static_cast<double>(c);
}

}  // namespace starla::core
