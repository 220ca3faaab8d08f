// Dense arrays in the caller's memory.
#pragma once

#include "drivers/io/block_source.hpp"
#include "tasks/job.hpp"
#include "tasks/scopes.hpp"

namespace starla::io {

/// On the host, with no gap between its columns.
inline ConstArrayView by_columns(const void* entries, Precision precision, Shape shape) {
  return {entries, precision, shape.rows, shape.cols, 1, shape.rows};
}

/// The address of the entry (i, j), where an entry has so many bytes.
template <class Void> auto* address(const BasicArrayView<Void>& array, Index i, Index j, Index bytes) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
  return static_cast<Byte*>(array.data) + (i * array.row_stride + j * array.col_stride) * bytes;
}

template <class Void> BasicArrayView<Void> block_of(BasicArrayView<Void> array, core::Position corner, Shape shape) {
  array.data = address(array, corner.row, corner.col, bytes_of(array.precision));
  array.rows = shape.rows;
  array.cols = shape.cols;
  return array;
}

/// These throw unless tasks can read the array as a matrix of this precision, or write such a matrix to it.
void require_readable(const ConstArrayView& array, Precision precision);
void require_writable(const ArrayView& array, Shape shape, Precision precision);
/// Whether they may share memory.
bool overlap(const ConstArrayView& a, const ConstArrayView& b);

/// to := from, for two arrays of one shape on the host.
void convert(const ConstArrayView& from, const ArrayView& to);

/// The array must outlive the source.
std::unique_ptr<BlockSource> open_memory(const ConstArrayView& array);

/// Has the GPU's tasks wait for the array's stream, and gives what they reach it through.
template <class T> core::GpuArray<T> on_gpu(const ConstArrayView& array);
/// What tasks write an array through, wherever it lies.
template <class T> core::OutsideArray<T> writer_of(const ArrayView& array);

/// Every rank gets all entries. It waits.
void copy_to_memory(const AnyMatrix& matrix, const ArrayView& array);

/// The columns of an array on the job's only GPU, if its tasks can use them where they lie.
template <class T> std::optional<core::View<T>> columns_in_place(const ConstArrayView& array) {
  const core::Index ld = array.cols > 1 ? array.col_stride : array.rows;
  const bool is_usable = core::GpuOnlyScope::holds() && core::job().gpus() == 1 &&
                         array.device == core::job().device() && array.rows > 0 && array.cols > 0 &&
                         (array.row_stride == 1 || array.rows == 1) && ld >= array.rows &&
                         ld <= std::numeric_limits<int>::max();
  if (!is_usable) return std::nullopt;
  return core::View<T>{on_gpu<T>(array).entries.data, array.rows, array.cols, ld};
}

}  // namespace starla::io
