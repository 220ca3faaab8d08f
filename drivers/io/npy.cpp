// Reads NumPy's .npy format, versions 1 to 3.
#include <fmt/ranges.h>

#include <algorithm>

#include "drivers/io/binary_array.hpp"
#include "drivers/io/lines.hpp"
#include "drivers/io/numbers.hpp"

namespace starla::io {
namespace {

class Npy final : public BinaryArray {
 public:
  Npy(const std::string& path, bool may_be_batch) : BinaryArray(path) {
    std::array<char, 8> magic{};
    if (file_bytes() >= 10) read_bytes(0, magic.size(), magic.data());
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

    const StoredType& type = parse_type();
    const long double needed = describe(type, parse_shape(), may_be_batch);
    const std::string_view order = value_of("fortran_order");
    by_rows = order.starts_with("False");
    if (!by_rows && !order.starts_with("True")) fail("fortran_order is neither True nor False");
    if (needed > file_bytes() - data_start_) {
      fail(fmt::format("a {} array takes {:.0f} bytes, and the file has only {}",
                       fmt::join(extents().size() > 2 ? extents() : std::vector{shape.rows, shape.cols}, "x"), needed,
                       file_bytes() - data_start_));
    }
    if (const long double rest = file_bytes() - data_start_ - needed; rest > 0)
      notes.push_back(fmt::format("{}: skipped {:.0f} bytes after the first array", path, rest));
  }

 private:
  /// The header, a Python dictionary, from the value of `key` on.
  std::string_view value_of(std::string_view key) const {
    const std::size_t colon = header_.find(':', header_.find(key));
    if (colon == std::string::npos) fail(fmt::format("the header has no {}", key));
    return trimmed(std::string_view(header_).substr(colon + 1));
  }

  const StoredType& parse_type() {
    std::string_view code = value_of("descr");
    if (!code.starts_with('\'') && !code.starts_with('"')) fail("the entries are records, not numbers");
    code = code.substr(1, code.find(code.front(), 1) - 1);
    swapped_ = code.starts_with('>');
    const std::string_view plain = code.substr(code.find_first_of("<>=|") == 0 ? 1 : 0);
    const StoredType* const type = find_type(&StoredType::numpy_code, plain);
    if (type == nullptr) fail(fmt::format("the type {} is not numeric", quoted(code)));
    return *type;
  }

  std::vector<Index> parse_shape() const {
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
    return extents;
  }

  std::string header_;
};

}  // namespace

std::unique_ptr<Source> open_npy(const std::string& path) { return std::make_unique<Npy>(path, false); }

std::unique_ptr<BinaryArray> open_npy_of_any_shape(const std::string& path) {
  return std::make_unique<Npy>(path, true);
}

std::string npy_header(Precision precision, bool is_by_columns, const std::vector<Index>& extents) {
  constexpr Index prefix = 10, alignment = 128;
  std::string fields = fmt::format(
      "{{'descr': '<{}{}', 'fortran_order': {}, 'shape': ({}{}), }}", has_imaginary_parts(precision) ? 'c' : 'f',
      bytes_of(precision), is_by_columns ? "True" : "False", fmt::join(extents, ", "), extents.size() == 1 ? "," : "");
  const Index length = core::round_up(prefix + std::ssize(fields) + 1, alignment) - prefix;
  fields.resize(length - 1, ' ');
  return fmt::format("\x93NUMPY\x01{}{}{}{}\n", '\0', static_cast<char>(length % 256), static_cast<char>(length / 256),
                     fields);
}

}  // namespace starla::io
