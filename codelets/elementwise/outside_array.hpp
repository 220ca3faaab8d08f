// Arrays that are not tiles: the caller's own memory, and files. Tasks reach them through these.
#pragma once

#include <functional>
#include <variant>

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// On the host or in a file, in any order and precision. Several threads may use it at once.
template <class T> struct HostArray {
  using Element = T;
  using Target = OutPart<T>;
  static constexpr bool is_on_gpu = false;

  /// into := the block at `corner` of the array, or with `transposed` of its transpose.
  std::function<void(Position corner, bool transposed, View<T> into)> read;
  std::function<void(Position corner, In<T> from)> write;

  static Cost cost() { return {}; }
};

/// Only the workers of its own GPU can reach it.
template <class T> struct GpuArray {
  using Element = T;
  using Target = Out<T>;
  static constexpr bool is_on_gpu = true;

  Strided<T> entries;
  int gpu;  ///< among those in use

  void read(Position corner, bool transposed, View<T> into) const {
    copy_strided<T>((transposed ? entries.transposed() : entries).from(corner), into);
  }
  void write(Position corner, In<T> from) const {
    for_each_entry(Cpu{}, from.shape(), [&](Index i, Index j) { entries.from(corner)(i, j) = from(i, j); });
  }
  Cost cost() const { return {.launches = 2, .workers = Workers::gpus, .gpu = gpu}; }
};

template <class T> using OutsideArray = std::variant<HostArray<T>, GpuArray<T>>;

}  // namespace starla::core
