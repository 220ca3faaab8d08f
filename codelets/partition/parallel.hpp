// The steps from which the graph codelets are made, so that one text serves both kinds of worker.
#pragma once

#include <bit>

#include "codelets/base/device.hpp"
#include "codelets/base/interrupt.hpp"

namespace starla::core {

using Key = std::uint64_t;

template <class T> STARLA_HD void add_atomically(T& sum, T term) {
#ifdef __CUDA_ARCH__
  atomicAdd(&sum, term);
#else
  sum += term;
#endif
}

/// Replaces the entry if it is still as expected, and tells whether it was.
STARLA_HD inline bool replace_atomically(int& entry, int expected, int replacement) {
#ifdef __CUDA_ARCH__
  return atomicCAS(&entry, expected, replacement) == expected;
#else
  if (entry != expected) return false;
  entry = replacement;
  return true;
#endif
}

/// f(k) for all k under `count`, in any order.
template <class F> void for_each_index(Cpu, Index count, F f) {
  throw_if_interrupted();
  for (int k = 0; k < count; ++k) f(k);
}

/// As on the GPU, for a column.
template <class Sum, class F, class... Operands>
void sum_entries(Cpu, Shape shape, Sum* sum, F add, Operands... operands) {
  *sum = {};
  for (Index i = 0; i < shape.rows; ++i) add(*sum, i, 0, operands...);
}

/// Each entry := the sum of those before it.
template <class T> void exclusive_sum(Cpu, View<T> x) {
  T sum = 0;
  for (Index k = 0; k < x.rows; ++k) {
    const T term = x(k);
    x(k) = sum;
    sum += term;
  }
}

/// Sorts the first columns by the low `bits` of the keys, and keeps the order of equals. The second ones are scratch.
void sort_pairs(Cpu, View<Key> keys, View<int> values, int bits);

inline int bits_for(Index largest) { return static_cast<int>(std::bit_width(static_cast<Key>(largest))); }

}  // namespace starla::core
