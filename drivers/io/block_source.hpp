#pragma once

#include "codelets/backend/host_matrix.hpp"
#include "codelets/elementwise/outside_array.hpp"
#include "drivers/io/source.hpp"

namespace starla::io {

/// A dense source whose blocks can be read in any order and on any thread, so that tasks can load it.
struct BlockSource : Source {
  void fill(const AnyMatrix& matrix) const final;
  /// into := the block at `corner` of the array as it is stored, which is its transpose if that is by rows.
  virtual void read_stored(core::Position corner, const ArrayView& into) const = 0;
  /// The caller's own array, if it is one.
  virtual const ConstArrayView* array() const { return nullptr; }

  bool by_rows = false;
};

using BlockSourcePtr = std::shared_ptr<const BlockSource>;

/// Null for another kind of source. The pointer does not own it.
BlockSourcePtr as_block_source(const Source& source);

/// What tasks read it through. Those on a GPU will wait for the array's stream.
template <class T> core::OutsideArray<T> reader_of(const BlockSourcePtr& source);

/// Its first rows and columns, if they can be had in a few microseconds, and otherwise an empty matrix.
template <class T> core::HostMatrix<T> leading_block(const BlockSourcePtr& source, Shape shape);

template <class T> auto array_view(core::View<T> block) {
  using Void = std::conditional_t<std::is_const_v<T>, const void, void>;
  return BasicArrayView<Void>{block.data, precision_for<std::remove_const_t<T>>, block.rows, block.cols, 1, block.ld};
}

}  // namespace starla::io
