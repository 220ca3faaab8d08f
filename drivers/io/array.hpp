// Dense arrays outside tiles: in a file, or in the caller's memory.
#pragma once

#include "drivers/io/source.hpp"

namespace starla::io {

/// An array that is read tile by tile, so that no second copy of it is ever held.
struct ArraySource : Source {
  void fill(const AnyMatrix& matrix) const final;
  /// Reads `count` entries that follow each other in storage.
  virtual void read(Index first, Index count, Number* into) const = 0;

  bool by_rows = false;
};

/// The entries are by columns, and must outlive the source.
std::unique_ptr<Source> open_memory(const void* entries, Precision type, Shape shape);
void copy_to_memory(const AnyMatrix& matrix, void* entries, Precision type);

}  // namespace starla::io
