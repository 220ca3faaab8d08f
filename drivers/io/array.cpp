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
  constexpr Index longest_run = 4096;
  std::vector<Number> buffer(16 *
                             longest_run);  // 16 lines or more, so that rows, too, reach the tile in whole cache lines
  const core::Op order = by_rows ? core::Op::adjoint : core::Op::none;
  const Index stride = shape.under(order).rows;
  const auto fill_block = [&]<class T>(core::View<T> block, core::Position origin) {
    const auto [length, lines] = block.shape().under(order);
    const Index start = by_rows ? origin.row * stride + origin.col : origin.col * stride + origin.row;
    const core::View<Number> part{buffer.data(), length, lines, length};
    const Index reads = length == stride ? 1 : lines;
    for (Index line = 0; line < reads; ++line) read(start + line * stride, length * lines / reads, &part(0, line));
    for_each_entry(core::Cpu{}, block.shape(),
                   [&](Index i, Index j) { block(i, j) = core::convert<T>(by_rows ? part(j, i) : part(i, j)); });
  };
  const auto fill_tile = [&](auto tile, core::Position origin) {
    const Index length = std::min(longest_run, tile.shape().under(order).rows);
    const Shape step = Shape{length, std::ssize(buffer) / length}.under(order);
    for (Index j = 0; j < tile.cols; j += step.cols) {
      for (Index i = 0; i < tile.rows; i += step.rows) {
        fill_block(tile.block(i, j, std::min(step.rows, tile.rows - i), std::min(step.cols, tile.cols - j)),
                   {origin.row + i, origin.col + j});
      }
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
