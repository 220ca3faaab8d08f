// Reads one tensor of a .safetensors file: the length of a JSON header, the header, and the tensors by rows.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "drivers/io/binary_array.hpp"
#include "drivers/io/lines.hpp"

namespace starla::io {
namespace {

using Json = nlohmann::json;

/// Whole, so that it can be pasted, but with no control characters.
std::string printable(const std::string& tensor) {
  const std::string text = Json(tensor.substr(0, 300)).dump(-1, ' ', false, Json::error_handler_t::replace);
  return text.substr(1, text.size() - 2);
}

class Safetensors final : public BinaryArray {
 public:
  Safetensors(const std::string& path, const std::optional<std::string>& wanted) : BinaryArray(path) {
    const Json header = read_header();
    const Index data_bytes = file_bytes() - data_start_;
    for (const auto& [tensor, entry] : header.items()) {
      const std::vector<Index> offsets = sizes(tensor, entry, "data_offsets");
      if (offsets.size() != 2 || offsets[0] > offsets[1] || offsets[1] > data_bytes) {
        fail(fmt::format("the header puts {} at the bytes [{}], and the file has {} bytes of data", printable(tensor),
                         fmt::join(offsets, ", "), data_bytes));
      }
    }
    const std::string tensor = choose(header, wanted);
    const Json& entry = header[tensor];
    const std::string code = entry.contains("dtype") && entry["dtype"].is_string() ? entry["dtype"] : "";
    const StoredType* const type = find_type(&StoredType::safetensors_code, code);
    if (type == nullptr)
      fail(fmt::format("{} has the type {}, which Starla does not read", printable(tensor), io::quoted(code)));
    const long double needed = describe(*type, sizes(tensor, entry, "shape"));
    const std::vector<Index> offsets = sizes(tensor, entry, "data_offsets");
    if (needed != offsets[1] - offsets[0]) {
      fail(fmt::format("{} is {}x{} in {}, which takes {:.0f} bytes, and the header gives it {}", printable(tensor),
                       shape.rows, shape.cols, code, needed, offsets[1] - offsets[0]));
    }
    data_start_ += offsets[0];
    by_rows = true;
  }

 private:
  Json read_header() {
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

    std::set<std::string> names;
    const auto watch = [&](int depth, Json::parse_event_t event, const Json& value) {
      if (depth > 8) fail("the header nests more than 8 deep");
      if (depth == 1 && event == Json::parse_event_t::key && !names.insert(value).second)
        fail(fmt::format("the header has two tensors named {}", printable(value)));
      return true;
    };
    Json header;
    try {
      header = Json::parse(text, watch);
    } catch (const Json::parse_error& error) {
      fail(fmt::format("the header is not JSON, at byte {}", 8 + error.byte));
    } catch (const Json::out_of_range&) {
      fail("the header has a number that is out of range");
    }
    if (!header.is_object()) fail("the header is not a JSON object");
    header.erase("__metadata__");
    return header;
  }

  std::vector<Index> sizes(const std::string& tensor, const Json& entry, const char* key) const {
    const auto is_size = [](const Json& size) { return size.is_number_unsigned() && size.get<Index>() >= 0; };
    if (!entry.contains(key) || !entry[key].is_array() || !std::all_of(entry[key].begin(), entry[key].end(), is_size))
      fail(fmt::format("the header has no list of sizes for the {} of {}", key, printable(tensor)));
    return entry[key].get<std::vector<Index>>();
  }

  std::string choose(const Json& header, const std::optional<std::string>& wanted) const {
    if (header.empty()) fail("the file has no tensor");
    if (wanted ? header.contains(*wanted) : header.size() == 1) return wanted.value_or(header.begin().key());
    std::vector<std::string> names;
    for (const auto& item : header.items()) names.push_back(printable(item.key()));
    const std::string cause = wanted ? fmt::format("there is no tensor {}", printable(*wanted))
                                     : fmt::format("name one of the tensors, as {}:TENSOR", name);
    fail(fmt::format("{}; the file has {}", cause, fmt::join(names, ", ")));
  }
};

}  // namespace

std::unique_ptr<Source> open_safetensors(const std::string& path, const std::optional<std::string>& tensor) {
  return std::make_unique<Safetensors>(path, tensor);
}

}  // namespace starla::io
