#include "drivers/io/binary_array.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "drivers/io/memory_array.hpp"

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
  const bool is_native = !std::is_integral_v<T> && !std::is_same_v<T, long double>;
  return {numpy, safetensors, parts * sizeof(T), precision, is_native, decode<T, parts>};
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

void BinaryArray::read_stored(core::Position corner, const ArrayView& into) const {
  const Index stride = by_rows ? shape.cols : shape.rows;
  const bool is_one_run = into.rows == stride && into.col_stride == stride;
  const Index length = is_one_run ? into.rows * into.cols : into.rows;
  const bool needs_decoding = !type_->is_native || swapped_ || into.precision != type_->precision;
  std::vector<Number> decoded(needs_decoding ? length : 0);
  for (Index j = 0; j < (is_one_run ? 1 : into.cols); ++j) {
    const Index first = corner.row + (corner.col + j) * stride;
    void* const run = static_cast<std::byte*>(into.data) + j * into.col_stride * bytes_of(into.precision);
    if (needs_decoding) {
      read(first, length, decoded.data());
      convert(by_columns(decoded.data(), Precision::c128, {length, 1}), {run, into.precision, length, 1});
    } else {
      read_bytes(data_start_ + first * type_->bytes, length * type_->bytes, run);
    }
  }
}

void BinaryArray::read(Index first, Index count, Number* into) const {
  std::vector<std::byte> raw(count * type_->bytes);
  read_bytes(data_start_ + first * type_->bytes, count * type_->bytes, raw.data());
  type_->decode(raw.data(), count, swapped_, into);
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

long double BinaryArray::describe(const StoredType& type, std::vector<Index> extents, bool may_be_batch) {
  extents_ = extents;
  if (extents.size() > 2) {
    if (!may_be_batch) fail(fmt::format("the array has {} dimensions, and a matrix has at most 2", extents.size()));
    long double size = 1, bound = 1;
    for (const Index extent : extents) size *= extent, bound *= std::max<Index>(extent, 1);
    if (bound > 0x1p56) fail("the array has too many entries");
    extents = {static_cast<Index>(size)};
  }
  extents.resize(2, 1);
  shape = {extents[0], extents[1]};
  type_ = &type;
  precision = type.precision;
  return static_cast<long double>(shape.rows) * shape.cols * type.bytes;
}

}  // namespace starla::io
