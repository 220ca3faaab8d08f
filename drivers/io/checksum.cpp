#include "drivers/io/checksum.hpp"

#include <zlib.h>

#include "drivers/io/memory_array.hpp"

namespace starla::io {
namespace {

template <class T> std::span<const std::byte> bytes_in(const T& value) { return std::as_bytes(std::span(&value, 1)); }

}  // namespace

Checksum checksum_of(std::span<const std::byte> bytes, Checksum so_far) {
  return bytes.empty() ? so_far : crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

Checksum checksum_of(const ConstArrayView& array) {
  Checksum sum = checksum_of(bytes_in(std::array{array.rows, array.cols, static_cast<core::Index>(array.precision)}));
  const core::Index bytes = bytes_of(array.precision);
  const core::Shape step = core::block_shape({array.rows, array.cols}, 256);
  std::vector<std::byte> block(std::min(step.rows, array.rows) * std::min(step.cols, array.cols) * bytes);
  core::for_each_block({array.rows, array.cols}, step, [&](core::Position at, core::Shape shape) {
    ConstArrayView from = array;
    from.data =
        static_cast<const std::byte*>(array.data) + (at.row * array.row_stride + at.col * array.col_stride) * bytes;
    std::tie(from.rows, from.cols) = std::pair(shape.rows, shape.cols);
    convert(from, {block.data(), array.precision, shape.rows, shape.cols, 1, shape.rows});
    sum = checksum_of(std::span(block).first(shape.size() * bytes), sum);
  });
  return sum;
}

Checksum checksum_of(const Source& sparse) {
  Checksum sum = checksum_of(bytes_in(sparse.shape));
  sparse.visit_entries([&](const Triplet& entry) { sum = checksum_of(bytes_in(entry), sum); });
  return sum;
}

}  // namespace starla::io
