#include "drivers/io/memory_array.hpp"

#include <fmt/format.h>

#include "codelets/base/errors.hpp"
#include "graphs/base/exchange.hpp"
#include "tasks/runtime.hpp"

namespace starla::io {
namespace {

// The caller's entries may be less aligned than ours, hence memcpy.
template <class From, class To> void convert_entries(const ConstArrayView from, const ArrayView to) {
  const bool has_whole_columns = from.row_stride == 1 && to.row_stride == 1;
  if (std::is_same_v<From, To> && has_whole_columns && to.rows >= 8) {
    for (Index j = 0; j < to.cols; ++j)
      std::memcpy(address(to, 0, j, sizeof(To)), address(from, 0, j, sizeof(To)), to.rows * sizeof(To));
    return;
  }
  const Index strip = has_whole_columns ? to.rows : 8;  // keeps a transposition in the cache
  for (Index top = 0; top < to.rows; top += strip) {
    core::for_each_entry(core::Cpu{}, {std::min(strip, to.rows - top), to.cols}, [&](Index i, Index j) {
      From entry;
      std::memcpy(&entry, address(from, top + i, j, sizeof(From)), sizeof(From));
      const To converted = core::convert<To>(entry);
      std::memcpy(address(to, top + i, j, sizeof(To)), &converted, sizeof(To));
    });
  }
}

struct Memory final : BlockSource {
  explicit Memory(const ConstArrayView& entries) : given(entries) {
    name = "the matrix";
    shape = {given.rows, given.cols};
    precision = given.precision;
    by_rows = given.cols > 1 && (given.rows == 1 || std::abs(given.col_stride) < std::abs(given.row_stride));
  }

  void read_stored(core::Position corner, const ArrayView& into) const override {
    convert(block_of(by_rows ? given.transposed() : given, corner, {into.rows, into.cols}), into);
  }
  const ConstArrayView* array() const override { return &given; }

  ConstArrayView given;
};

}  // namespace

void require_readable(const ConstArrayView& array, Precision precision) {
  if (array.rows < 0 || array.cols < 0)
    throw std::invalid_argument(fmt::format("a {}x{} matrix has a negative size", array.rows, array.cols));
  if (array.rows == 0 || array.cols == 0) return;
  if (array.data == nullptr) throw std::invalid_argument("the entries are a null pointer");
  core::Runtime& runtime = core::Runtime::current();
  if (array.device) {
    runtime.gpus().with(*array.device, "the array");
    if (runtime.ranks().count() > 1) throw std::invalid_argument("with several ranks, arrays must be on the host");
    if (array.precision != precision) throw std::invalid_argument("an array on a GPU cannot change its precision");
    if (reinterpret_cast<std::uintptr_t>(array.data) % bytes_of(precision) != 0)
      throw std::invalid_argument(
          fmt::format("an array on a GPU must be aligned to its entries of {} bytes", bytes_of(precision)));
  }
  if (!runtime.lies_on(array.data, array.device)) {
    throw std::invalid_argument(array.device ? fmt::format("the array is not in the memory of GPU {}", *array.device)
                                             : "the array is on a GPU, and was given as one on the host");
  }
}

void require_writable(const ArrayView& array, Shape shape, Precision precision) {
  if (Shape{array.rows, array.cols} != shape) {
    throw std::invalid_argument(fmt::format("the result is {}x{} and its array is {}x{}, but they need the same shape",
                                            shape.rows, shape.cols, array.rows, array.cols));
  }
  if (has_imaginary_parts(precision) && !has_imaginary_parts(array.precision))
    throw std::invalid_argument("the entries of a complex matrix need a complex type");
  require_readable(array, precision);
  // Each step must pass all that the shorter one reaches.
  const std::array sides{std::pair(std::abs(array.row_stride), array.rows),
                         std::pair(std::abs(array.col_stride), array.cols)};
  Index reach = 0;
  for (const auto& [stride, length] : {std::ranges::min(sides), std::ranges::max(sides)}) {
    if (length > 1 && stride <= reach && shape.size() > 0)
      throw std::invalid_argument("the strides of the result's array put several entries in one place");
    reach += stride * (length - 1);
  }
}

bool overlap(const ConstArrayView& a, const ConstArrayView& b) {
  const auto span_of = [](const ConstArrayView& array) {
    const Index bytes = bytes_of(array.precision);
    const Index down = (array.rows - 1) * array.row_stride * bytes;
    const Index across = (array.cols - 1) * array.col_stride * bytes;
    const auto start = reinterpret_cast<std::intptr_t>(array.data);
    return std::pair(start + std::min<Index>(down, 0) + std::min<Index>(across, 0),
                     start + std::max<Index>(down, 0) + std::max<Index>(across, 0) + bytes);
  };
  return span_of(a).first < span_of(b).second && span_of(b).first < span_of(a).second;
}

void convert(const ConstArrayView& from, const ArrayView& to) {
  with_type(from.precision, [&]<class From>(From) {
    with_type(to.precision, [&]<class To>(To) { convert_entries<From, To>(from, to); });
  });
}

std::unique_ptr<BlockSource> open_memory(const ConstArrayView& array) { return std::make_unique<Memory>(array); }

template <class T> core::GpuArray<T> on_gpu(const ConstArrayView& array) {
  const int gpu = core::job().gpu_with(*array.device, "the array");
  core::job().follow(gpu, static_cast<CUstream_st*>(array.stream));
  return {{static_cast<T*>(const_cast<void*>(array.data)), array.row_stride, array.col_stride}, gpu};
}

template <class T> core::OutsideArray<T> writer_of(const ArrayView& array) {
  if (array.device && array.rows > 0 && array.cols > 0) return on_gpu<T>(array);
  return core::HostArray<T>{.write = [array](core::Position corner, core::In<T> from) {
    convert(array_view(from), block_of(array, corner, from.shape()));
  }};
}

void copy_to_memory(const AnyMatrix& matrix, const ArrayView& array) {
  const auto copy_tiles = [&]<class T>(const core::Matrix<T>& a) {
    core::PendingNorms unread;
    if (core::job().ranks().count() == 1) {
      unread = core::export_tiles(a, core::Part::all, writer_of<T>(array));
    } else {
      a.for_each_index([&](Index i, Index j) {
        a(i, j).read(
            [&](core::In<T> tile) { convert(array_view(tile), block_of(array, a.origin(i, j), tile.shape())); });
      });
    }
    core::job().wait();
  };
  std::visit(copy_tiles, matrix);
}

#define INSTANTIATE(T)                                         \
  template core::GpuArray<T> on_gpu<T>(const ConstArrayView&); \
  template core::OutsideArray<T> writer_of<T>(const ArrayView&);
using core::BFloat16, core::Complex, core::Half;
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)

}  // namespace starla::io
