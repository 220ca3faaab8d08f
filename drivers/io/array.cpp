#include "drivers/io/array.hpp"

#include "codelets/support/entrywise.hpp"
#include "tasks/runtime.hpp"

namespace starla::io {
namespace {

// The caller's std::complex is less aligned than ours, hence memcpy.
struct Memory final : ArraySource {
  void read(Index first, Index count, Number* into) const override {
    with_type(precision, [&]<class T>(T entry) {
      for (Index k = 0; k < count; ++k) {
        std::memcpy(&entry, entries + (first + k) * sizeof(T), sizeof(T));
        into[k] = core::convert<Number>(entry);
      }
    });
  }

  const std::byte* entries = nullptr;
};

}  // namespace

void ArraySource::fill(const AnyMatrix& matrix) const {
  constexpr Index lines_at_once = 16;  // so that rows, too, reach the tile in whole cache lines
  std::vector<Number> buffer;
  const auto fill_tile = [&]<class T>(core::View<T> tile, core::Position origin) {
    const auto [length, lines] = tile.shape().under(by_rows ? core::Op::adjoint : core::Op::none);
    const Index stride = by_rows ? shape.cols : shape.rows;
    const Index start = by_rows ? origin.row * stride + origin.col : origin.col * stride + origin.row;
    buffer.resize(length * lines_at_once);
    for (Index first = 0; first < lines; first += lines_at_once) {
      const core::View<Number> part{buffer.data(), length, std::min(lines_at_once, lines - first), length};
      for (Index line = 0; line < part.cols; ++line) read(start + (first + line) * stride, length, &part(0, line));
      const core::View<T> target = by_rows ? tile.row_range(first, part.cols) : tile.col_range(first, part.cols);
      for_each_entry(core::Cpu{}, target.shape(),
                     [&](Index i, Index j) { target(i, j) = core::convert<T>(by_rows ? part(j, i) : part(i, j)); });
    }
  };
  std::visit(
      [&](const auto& a) {
        a.for_each_index([&](Index i, Index j) { a(i, j).write([&](auto tile) { fill_tile(tile, a.origin(i, j)); }); });
      },
      matrix);
}

std::unique_ptr<Source> open_memory(const void* entries, Precision type, Shape shape) {
  auto source = std::make_unique<Memory>();
  source->name = "the matrix";
  source->shape = shape;
  source->precision = type;
  source->entries = static_cast<const std::byte*>(entries);
  return source;
}

void copy_to_memory(const AnyMatrix& matrix, void* entries, Precision type) {
  const Index rows = shape_of(matrix).rows;
  const auto copy_tile = [&](auto tile, core::Position origin) {
    with_type(type, [&]<class T>(T entry) {
      for_each_entry(core::Cpu{}, tile.shape(), [&](Index i, Index j) {
        entry = core::convert<T>(tile(i, j));
        std::memcpy(static_cast<std::byte*>(entries) + (origin.row + i + (origin.col + j) * rows) * sizeof(T), &entry,
                    sizeof(T));
      });
    });
  };
  std::visit(
      [&](const auto& a) {
        a.for_each_index([&](Index i, Index j) { a(i, j).read([&](auto tile) { copy_tile(tile, a.origin(i, j)); }); });
      },
      matrix);
  core::runtime().wait();
}

}  // namespace starla::io
