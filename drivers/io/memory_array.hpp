// Dense arrays in the caller's memory.
#pragma once

#include "drivers/io/source.hpp"

namespace starla::io {

struct MemoryArray {
  /// By columns, on the host.
  MemoryArray(const void* entries, Precision precision, Shape size)
      : data(const_cast<void*>(entries)), type(precision), shape(size), col_step(size.rows) {}

  void* data;
  Precision type;
  Shape shape;
  Index row_step = 1, col_step;  ///< in entries, of any sign
  std::optional<int> device;     ///< of an array on a GPU, which must have the precision of its matrix
};

/// The array must outlive the source.
std::unique_ptr<Source> open_memory(const MemoryArray& array);
void copy_to_memory(const AnyMatrix& matrix, const MemoryArray& array);

}  // namespace starla::io
