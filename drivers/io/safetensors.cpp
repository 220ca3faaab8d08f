// Reads one tensor of a .safetensors file: the length of a JSON header, the header, and the tensors by rows.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "drivers/io/binary_array.hpp"
#include "drivers/io/lines.hpp"

namespace starla::io {
namespace {

using Json = nlohmann::json;

/// Long enough to be pasted.
std::string shown(const std::string& tensor) { return printable(tensor.substr(0, 300)); }

class Safetensors final : public BinaryArray {
 public:
  explicit Safetensors(const std::string& path) : BinaryArray(path) {
    read_header();
    const Index data_bytes = file_bytes() - data_start_;
    for (const auto& [tensor, entry] : header_) {
      const std::vector<Index> offsets = sizes(tensor, entry, "data_offsets");
      if (offsets.size() != 2 || offsets[0] > offsets[1] || offsets[1] > data_bytes) {
        fail(fmt::format("the header puts {} at the bytes [{}], and the file has {} bytes of data", shown(tensor),
                         fmt::join(offsets, ", "), data_bytes));
      }
    }
  }

  /// For one tensor of a file whose header has been read.
  Safetensors(const Safetensors& file, const std::string& tensor)
      : BinaryArray(file.name), header_{{tensor, file.header_.at(file.choose(tensor))}} {
    data_start_ = file.data_start_;
    name += ":" + tensor;
    select(tensor);
  }

  std::vector<StoredArray> list() const {
    std::vector<StoredArray> all;
    all.reserve(header_.size());
    for (const auto& [tensor, entry] : header_) all.push_back({tensor, type_of(entry), sizes(tensor, entry, "shape")});
    return all;
  }

  void select(const std::optional<std::string>& wanted) {
    const std::string tensor = choose(wanted);
    const Json entry = std::exchange(header_, {}).at(tensor);
    const std::string code = type_of(entry);
    const StoredType* const type = find_type(&StoredType::safetensors_code, code);
    if (type == nullptr)
      fail(fmt::format("{} has the type {}, which Starla does not read", shown(tensor), io::quoted(code)));
    const long double needed = describe(*type, sizes(tensor, entry, "shape"));
    const std::vector<Index> offsets = sizes(tensor, entry, "data_offsets");
    if (needed != offsets[1] - offsets[0]) {
      fail(fmt::format("{} is {}x{} in {}, which takes {:.0f} bytes, and the header gives it {}", shown(tensor),
                       shape.rows, shape.cols, code, needed, offsets[1] - offsets[0]));
    }
    data_start_ += offsets[0];
    by_rows = true;
  }

 private:
  static std::string type_of(const Json& entry) {
    return entry.contains("dtype") && entry["dtype"].is_string() ? entry["dtype"] : "";
  }

  void read_header() {
    constexpr std::uint64_t longest = 100'000'000;  // the format's own limit
    std::uint64_t length = 0;
    read_bytes(0, sizeof length, &length);
    if (length > std::min<std::uint64_t>(file_bytes() - 8, longest)) {
      fail(fmt::format("the header claims {} bytes; the file has {} more, and the format allows {}", length,
                       file_bytes() - 8, longest));
    }
    std::string text(length, ' ');
    read_bytes(8, std::ssize(text), text.data());
    data_start_ = 8 + std::ssize(text);

    // The parser searches all of an object's siblings when it ends, so each is taken out at once.
    using Event = Json::parse_event_t;
    std::string tensor;
    bool is_object = false;
    const auto watch = [&](int depth, Event event, Json& value) {
      if (depth > 8) fail("the header nests more than 8 deep");
      if (depth == 0 && event == Event::object_start) is_object = true;
      if (depth == 1 && event == Event::key) {
        tensor = value;
        if (!header_.try_emplace(tensor).second)
          fail(fmt::format("the header has two tensors named {}", shown(tensor)));
      }
      if (depth <= 1 && (event == Event::array_start || event == Event::value)) return false;
      if (depth == 1 && event == Event::object_end) header_[tensor] = std::move(value);
      return depth == 0 || event != Event::object_end;
    };
    try {
      std::ignore = Json::parse(text, watch);
    } catch (const Json::parse_error& error) {
      fail(fmt::format("the header is not JSON, at byte {}", 8 + error.byte));
    } catch (const Json::out_of_range&) {
      fail("the header has a number that is out of range");
    }
    if (!is_object) fail("the header is not a JSON object");
    header_.erase("__metadata__");
  }

  std::vector<Index> sizes(const std::string& tensor, const Json& entry, const char* key) const {
    const auto is_size = [](const Json& size) { return size.is_number_unsigned() && size.get<Index>() >= 0; };
    if (!entry.contains(key) || !entry[key].is_array() || !std::all_of(entry[key].begin(), entry[key].end(), is_size))
      fail(fmt::format("the header has no list of sizes for the {} of {}", key, shown(tensor)));
    return entry[key].get<std::vector<Index>>();
  }

  std::string choose(const std::optional<std::string>& wanted) const {
    constexpr std::size_t most_shown = 12;
    if (header_.empty()) fail("the file has no tensor");
    if (wanted ? header_.contains(*wanted) : header_.size() == 1) return wanted.value_or(header_.begin()->first);
    std::vector<std::string> names;
    for (auto item = header_.begin(); item != header_.end() && names.size() < most_shown; ++item)
      names.push_back(shown(item->first));
    if (header_.size() > most_shown) names.push_back(fmt::format("and {} more", header_.size() - most_shown));
    const std::string cause = wanted ? fmt::format("there is no tensor {}", shown(*wanted))
                                     : fmt::format("name one of the tensors, as {}:TENSOR", name);
    fail(fmt::format("{}; the file has {}; 'starla info FILE' lists all with their shapes", cause,
                     fmt::join(names, ", ")));
  }

  std::map<std::string, Json> header_;
};

}  // namespace

std::unique_ptr<Source> open_safetensors(const std::string& path, const std::optional<std::string>& tensor) {
  auto file = std::make_unique<Safetensors>(path);
  file->select(tensor);
  return file;
}

TensorFile::TensorFile(const std::string& path) {
  require_regular_file(path);
  const auto file = std::make_shared<const Safetensors>(path);
  tensors = file->list();
  open = [file](const std::string& tensor) { return std::make_shared<Safetensors>(*file, tensor); };
}

}  // namespace starla::io
