#include "drivers/io/binary_array.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "codelets/support/entrywise.hpp"

namespace starla::io {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class T, int parts> void decode(const std::byte* bytes, Index count, bool swapped, Number* into) {
  const auto part = [&](Index k) {
    std::array<std::byte, sizeof(T)> raw{};
    std::memcpy(raw.data(), bytes + k * sizeof(T), sizeof(T));
    if (swapped) std::reverse(raw.begin(), raw.end());
    if constexpr (std::is_arithmetic_v<T>)
      return static_cast<double>(core::bits_as<T>(raw));
    else
      return core::widen(core::bits_as<T>(raw));
  };
  for (Index k = 0; k < count; ++k) into[k] = {part(parts * k), parts == 2 ? part(2 * k + 1) : 0};
}

template <class T, int parts = 1>
constexpr StoredType type(std::string_view numpy, std::string_view safetensors, Precision precision = Precision::f64) {
  return {numpy, safetensors, parts * sizeof(T), precision, decode<T, parts>};
}

constexpr StoredType types[] = {type<double>("f8", "F64"),
                                type<float>("f4", "F32", Precision::f32),
                                type<core::Half>("f2", "F16", Precision::f16),
                                type<core::BFloat16>("", "BF16", Precision::bf16),
                                type<long double>("f16", ""),
                                type<double, 2>("c16", "", Precision::c128),
                                type<float, 2>("c8", "C64", Precision::c64),
                                type<long double, 2>("c32", "", Precision::c128),
                                type<std::int8_t>("i1", "I8"),
                                type<std::int16_t>("i2", "I16"),
                                type<std::int32_t>("i4", "I32"),
                                type<std::int64_t>("i8", "I64"),
                                type<std::uint8_t>("u1", "U8"),
                                type<std::uint16_t>("u2", "U16"),
                                type<std::uint32_t>("u4", "U32"),
                                type<std::uint64_t>("u8", "U64"),
                                type<std::uint8_t>("b1", "BOOL")};

}  // namespace

const StoredType* find_type(std::string_view StoredType::*format, std::string_view code) {
  const auto* const found = std::ranges::find(types, code, format);
  return code.empty() || found == std::end(types) ? nullptr : found;
}

BinaryArray::BinaryArray(const std::string& path) : file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) { name = path; }

BinaryArray::~BinaryArray() { close(file_); }

void BinaryArray::fill(const AnyMatrix& matrix) const {
  constexpr Index longest_run = 4096;
  // 16 lines or more, so that rows, too, reach the tile in whole cache lines.
  std::vector<Number> buffer(16 * longest_run);
  const core::Op order = by_rows_ ? core::Op::adjoint : core::Op::none;
  const Index stride = shape.under(order).rows;
  const auto fill_block = [&]<class T>(core::View<T> block, core::Position origin) {
    const auto [length, lines] = block.shape().under(order);
    const Index start = by_rows_ ? origin.row * stride + origin.col : origin.col * stride + origin.row;
    const core::View<Number> part{buffer.data(), length, lines, length};
    const Index reads = length == stride ? 1 : lines;
    for (Index line = 0; line < reads; ++line) read(start + line * stride, length * lines / reads, &part(0, line));
    for_each_entry(core::Cpu{}, block.shape(),
                   [&](Index i, Index j) { block(i, j) = core::convert<T>(by_rows_ ? part(j, i) : part(i, j)); });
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

void BinaryArray::read(Index first, Index count, Number* into) const {
  raw_.resize(count * type_->bytes);
  read_bytes(data_start_ + first * type_->bytes, count * type_->bytes, raw_.data());
  type_->decode(raw_.data(), count, swapped_, into);
}

void BinaryArray::fail(const std::string& cause) const {
  throw std::invalid_argument(fmt::format("{}: {}", name, cause));
}

Index BinaryArray::file_bytes() const { return lseek(file_, 0, SEEK_END); }

void BinaryArray::read_bytes(Index offset, Index bytes, void* into) const {
  for (Index done = 0; done < bytes;) {
    const ssize_t count = pread(file_, static_cast<std::byte*>(into) + done, bytes - done, offset + done);
    if (count <= 0) fail(count == 0 ? fmt::format("the file ends at byte {}", offset + done) : std::strerror(errno));
    done += count;
  }
}

long double BinaryArray::describe(const StoredType& type, std::vector<Index> extents) {
  if (extents.size() > 2) fail(fmt::format("the array has {} dimensions, and a matrix has at most 2", extents.size()));
  extents.resize(2, 1);
  shape = {extents[0], extents[1]};
  type_ = &type;
  precision = type.precision;
  return static_cast<long double>(shape.rows) * shape.cols * type.bytes;
}

}  // namespace starla::io
