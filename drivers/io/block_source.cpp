#include "drivers/io/block_source.hpp"

#include "codelets/backend/gpu_driver.hpp"
#include "drivers/io/memory_array.hpp"
#include "graphs/base/exchange.hpp"
#include "tasks/job.hpp"

namespace starla::io {

BlockSourcePtr as_block_source(const Source& source) {
  return {std::shared_ptr<void>(), dynamic_cast<const BlockSource*>(&source)};
}

void BlockSource::fill(const AnyMatrix& matrix) const {
  const auto load = [&]<class T>(const core::Matrix<T>& a) {
    const core::PendingNorms unread =
        core::import_tiles(reader_of<T>(as_block_source(*this)), a, core::Intake::entries);
    core::job().wait();
  };
  std::visit(load, matrix);
}

template <class T> core::OutsideArray<T> reader_of(const BlockSourcePtr& source) {
  if (const ConstArrayView* array = source->array(); array != nullptr && array->device) return on_gpu<T>(*array);
  return core::HostArray<T>{.read = [source](core::Position corner, bool transposed, core::View<T> into) {
    if (transposed == source->by_rows) return source->read_stored(corner, array_view(into));
    // The source is read in its own order, and the block is transposed within the cache.
    thread_local std::vector<T> buffer;
    buffer.resize(std::max<std::size_t>(buffer.size(), into.shape().size()));
    const core::View<T> stored{buffer.data(), into.cols, into.rows, into.cols};
    source->read_stored(corner.transposed(), array_view(stored));
    core::copy_strided<T>(strided(stored).transposed(), into);
  }};
}

template <class T> core::HostMatrix<T> leading_block(const BlockSourcePtr& source, Shape shape) {
  const ConstArrayView* const array = source->array();
  if (array == nullptr || !array->device) {
    core::HostMatrix<T> block(shape);
    std::get<core::HostArray<T>>(reader_of<T>(source)).read({}, false, block.view());
    return block;
  }
  const core::Op turn = source->by_rows ? core::Op::adjoint : core::Op::none;
  const ConstArrayView stored = source->by_rows ? array->transposed() : *array;
  core::HostMatrix<T> lines(shape.under(turn));
  constexpr Index bytes = sizeof(T);
  constexpr Index longest_pitch = std::numeric_limits<int>::max();
  if (stored.row_stride != 1 || stored.col_stride < lines.rows() || stored.col_stride * bytes > longest_pitch)
    return core::HostMatrix<T>();
  core::gpu_driver::fetch(
      *stored.device, static_cast<CUstream_st*>(stored.stream),
      {static_cast<const std::byte*>(stored.data), 0, 0, stored.col_stride * bytes},
      {reinterpret_cast<std::byte*>(&lines(0)), lines.rows() * bytes, lines.cols(), lines.rows() * bytes});
  if (!source->by_rows) return lines;
  core::HostMatrix<T> block(shape);
  core::copy_strided<T>(strided(lines.view()).transposed(), block.view());
  return block;
}

using core::BFloat16, core::Complex, core::Half;
#define INSTANTIATE(T) template core::OutsideArray<T> reader_of<T>(const BlockSourcePtr&);
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)
#define INSTANTIATE_LEADING(T) template core::HostMatrix<T> leading_block<T>(const BlockSourcePtr&, Shape);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE_LEADING)

}  // namespace starla::io
