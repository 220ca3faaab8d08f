#include "drivers/io/source.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

namespace starla::io {

void Source::fill(const AnyMatrix& matrix) const {
  const auto fill_tiles = [&]<class T>(const core::Matrix<T>& a) {
    const Index size = a.tile_size();
    std::vector<std::vector<Triplet>> by_tile(a.tile_rows() * a.tile_cols());
    visit_entries(
        [&](const Triplet& entry) { by_tile[entry.row / size + entry.col / size * a.tile_rows()].push_back(entry); });
    a.for_each_index([&](Index i, Index j) {
      a(i, j).write([&](core::View<T> tile) {
        for (const Triplet& entry : by_tile[i + j * a.tile_rows()]) {
          T& sum = tile(entry.row % size, entry.col % size);
          sum = core::convert<T>(core::convert<Number>(sum) + entry.value);
        }
      });
    });
  };
  std::visit(fill_tiles, matrix);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

Format format_of(const std::string& path) {
  const std::string name = lower_case(path);
  if (name.ends_with(".npy")) return Format::npy;
  if (name.ends_with(".mtx")) return Format::matrix_market;
  if (name.ends_with(".mtx.gz")) return Format::matrix_market_gzip;
  throw std::invalid_argument(fmt::format("{}: the extension must be .mtx, .mtx.gz or .npy", path));
}

namespace {

constexpr std::string_view before_tensor = ".safetensors:";

std::unique_ptr<Source> open_file(const std::string& path, const std::optional<std::string>& tensor) {
  if (access(path.c_str(), R_OK) != 0) throw std::invalid_argument(fmt::format("{}: {}", path, std::strerror(errno)));
  if (std::filesystem::is_directory(path)) throw std::invalid_argument(fmt::format("{} is a folder", path));
  const std::string name = lower_case(path);
  if (name.ends_with(".npy")) return open_npy(path);
  if (name.ends_with(".mtx") || name.ends_with(".mtx.gz")) return open_matrix_market(path);
  if (name.ends_with(".graph")) return open_metis(path);
  if (name.ends_with(".safetensors")) return open_safetensors(path, tensor);
  throw std::invalid_argument(
      fmt::format("{}: the extension must be .mtx, .mtx.gz, .npy, .safetensors or .graph", path));
}

}  // namespace

bool names_a_tensor(const std::string& input) { return lower_case(input).find(before_tensor) != std::string::npos; }

std::unique_ptr<Source> open(const std::string& input, std::uint64_t seed) {
  std::unique_ptr<Source> source;
  if (input.starts_with("gen:")) {
    source = open_generator(input, seed);
  } else if (names_a_tensor(input)) {
    const std::size_t start = lower_case(input).find(before_tensor) + before_tensor.size();
    source = open_file(input.substr(0, start - 1), input.substr(start));
  } else {
    source = open_file(input, {});
  }
  source->name = input;
  return source;
}

}  // namespace starla::io
