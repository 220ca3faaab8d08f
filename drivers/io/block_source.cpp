#include "drivers/io/block_source.hpp"

#include "drivers/io/memory_array.hpp"
#include "graphs/base/exchange.hpp"
#include "tasks/runtime.hpp"

namespace starla::io {

BlockSourcePtr as_block_source(const Source& source) {
  return {std::shared_ptr<void>(), dynamic_cast<const BlockSource*>(&source)};
}

void BlockSource::fill(const AnyMatrix& matrix) const {
  const auto load = [&]<class T>(const core::Matrix<T>& a) {
    const core::PendingNorms unread =
        core::import_tiles(reader_of<T>(as_block_source(*this)), a, core::Intake::entries);
    core::runtime().wait();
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

#define INSTANTIATE(T) template core::OutsideArray<T> reader_of<T>(const BlockSourcePtr&);
using core::BFloat16, core::Complex, core::Half;
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)

}  // namespace starla::io
