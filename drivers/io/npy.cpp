// Reads NumPy's .npy format, versions 1 to 3.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "drivers/io/array.hpp"
#include "drivers/io/lines.hpp"
#include "drivers/io/numbers.hpp"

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

struct Type {
  std::string_view code;
  Index bytes;
  Precision precision;
  void (*decode)(const std::byte*, Index, bool, Number*);
};

template <class T, int parts = 1> constexpr Type type(std::string_view code, Precision precision = Precision::f64) {
  return {code, parts * sizeof(T), precision, decode<T, parts>};
}

constexpr Type types[] = {type<double>("f8"),
                          type<float>("f4", Precision::f32),
                          type<core::Half>("f2", Precision::f16),
                          type<long double>("f16"),
                          type<double, 2>("c16", Precision::c128),
                          type<float, 2>("c8", Precision::c64),
                          type<long double, 2>("c32", Precision::c128),
                          type<std::int8_t>("i1"),
                          type<std::int16_t>("i2"),
                          type<std::int32_t>("i4"),
                          type<std::int64_t>("i8"),
                          type<std::uint8_t>("u1"),
                          type<std::uint16_t>("u2"),
                          type<std::uint32_t>("u4"),
                          type<std::uint64_t>("u8"),
                          type<std::uint8_t>("b1")};

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

class Npy final : public ArraySource {
 public:
  explicit Npy(const std::string& path) : file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) { name = path; }
  Npy(const Npy&) = delete;
  Npy& operator=(const Npy&) = delete;
  ~Npy() override { close(file_); }

  void read_header() {
    const Index file_bytes = lseek(file_, 0, SEEK_END);
    std::array<char, 8> magic{};
    if (file_bytes >= 10) read_bytes(0, magic.size(), magic.data());
    if (std::string_view(magic.data(), 6) != "\x93NUMPY") fail("it does not start like a .npy file");
    if (magic[6] < 1 || magic[6] > 3)
      fail(fmt::format("version {} of the format is not known", static_cast<int>(magic[6])));
    const Index length_bytes = magic[6] == 1 ? 2 : 4;
    Index length = 0;
    read_bytes(8, length_bytes, &length);
    if (length > (1 << 20)) fail("the header is longer than 1 MiB");
    header_.resize(length);
    read_bytes(8 + length_bytes, length, header_.data());
    data_start_ = 8 + length_bytes + length;

    parse_type();
    parse_shape();
    const std::string_view order = value_of("fortran_order");
    by_rows = order.starts_with("False");
    if (!by_rows && !order.starts_with("True")) fail("fortran_order is neither True nor False");
    const long double needed = static_cast<long double>(shape.rows) * shape.cols * type_->bytes;
    if (needed > file_bytes - data_start_) {
      fail(fmt::format("a {}x{} array takes {:.0f} bytes, and the file has only {}", shape.rows, shape.cols, needed,
                       file_bytes - data_start_));
    }
  }

  void read(Index first, Index count, Number* into) const override {
    raw_.resize(count * type_->bytes);
    read_bytes(data_start_ + first * type_->bytes, count * type_->bytes, raw_.data());
    type_->decode(raw_.data(), count, swapped_, into);
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw std::invalid_argument(fmt::format("{}: {}", name, cause));
  }

  void read_bytes(Index offset, Index bytes, void* into) const {
    for (Index done = 0; done < bytes;) {
      const ssize_t count = pread(file_, static_cast<std::byte*>(into) + done, bytes - done, offset + done);
      if (count <= 0) fail(count == 0 ? fmt::format("the file ends at byte {}", offset + done) : std::strerror(errno));
      done += count;
    }
  }

  /// The header, a Python dictionary, from the value of `key` on.
  std::string_view value_of(std::string_view key) const {
    const std::size_t colon = header_.find(':', header_.find(key));
    if (colon == std::string::npos) fail(fmt::format("the header has no {}", key));
    return trimmed(std::string_view(header_).substr(colon + 1));
  }

  void parse_type() {
    std::string_view code = value_of("descr");
    if (!code.starts_with('\'') && !code.starts_with('"')) fail("the entries are records, not numbers");
    code = code.substr(1, code.find(code.front(), 1) - 1);
    swapped_ = code.starts_with('>');
    const std::string_view plain = code.substr(code.find_first_of("<>=|") == 0 ? 1 : 0);
    type_ = std::find_if(std::begin(types), std::end(types), [&](const Type& known) { return known.code == plain; });
    if (type_ == std::end(types)) fail(fmt::format("the type {} is not numeric", quoted(code)));
    precision = type_->precision;
  }

  void parse_shape() {
    std::string_view text = value_of("shape");
    if (!text.starts_with('(') || text.find(')') == std::string_view::npos) fail("the shape is not a tuple");
    text = text.substr(1, text.find(')') - 1);
    std::vector<Index> extents;
    while (!trimmed(text).empty()) {
      const std::size_t comma = std::min(text.find(','), text.size());
      std::string_view word = trimmed(text.substr(0, comma));
      if (word.ends_with('L')) word.remove_suffix(1);  // Python 2
      extents.push_back(parse_integer(word).value_or(-1));
      if (extents.back() < 0) fail(fmt::format("{} in the shape is not a size", quoted(word)));
      text.remove_prefix(std::min(comma + 1, text.size()));
    }
    if (extents.size() > 2)
      fail(fmt::format("the array has {} dimensions, and a matrix has at most 2", extents.size()));
    extents.resize(2, 1);
    shape = {extents[0], extents[1]};
  }

  int file_;
  std::string header_;
  Index data_start_ = 0;
  const Type* type_ = nullptr;
  bool swapped_ = false;
  mutable std::vector<std::byte> raw_;
};

}  // namespace

std::unique_ptr<Source> open_npy(const std::string& path) {
  auto source = std::make_unique<Npy>(path);
  source->read_header();
  return source;
}

}  // namespace starla::io
